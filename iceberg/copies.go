package iceberg

import (
	"cmp"
	"maps"
	"math"
	"strconv"
)

// A merge or an undo never reuses a snapshot of another branch. It makes a copy on top of its own branch's snapshots.

const (
	// originalKey is in a snapshot that has the rows and row ids of another. It names the first that had them.
	originalKey = "icefork.copy-of-snapshot-id"
	// replacedRowIDsKey is in a snapshot after which the row ids from that one up stand for other rows than before.
	replacedRowIDsKey = "icefork.row-ids-replaced-from"
)

func (s *Snapshot) summaryNumber(key string, absent int64) int64 {
	text := s.summaryValue(key)
	if text == "" {
		return absent
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return absent
	}
	return n
}

// originalID is equal for two snapshots, which may be nil, if one is a copy of the other or both are of a third.
func (s *Snapshot) originalID() int64 {
	if s == nil {
		return noSnapshotID
	}
	return s.summaryNumber(originalKey, s.ID)
}

// NextRowID is the table's next row id right after the snapshot, or 0 if that has no row ids.
func (s *Snapshot) NextRowID() int64 {
	if s.FirstRowID == nil || s.AddedRows == nil {
		return 0
	}
	return *s.FirstRowID + *s.AddedRows
}

// HasRowIDs reports whether every row has an id. After an upgrade to version 3, that takes one more snapshot.
func (t *Table) HasRowIDs() bool { return t.Current() == nil || t.Current().FirstRowID != nil }

// CopyOf returns the summary keys of a snapshot that has the rows and row ids of s, which may be nil.
func CopyOf(s *Snapshot) map[string]string {
	return map[string]string{originalKey: strconv.FormatInt(s.originalID(), 10)}
}

// ReplacesRowIDs returns the summary keys of a snapshot that gives ids, from that one up, to other rows than its
// ancestors did.
func ReplacesRowIDs(from int64) map[string]string {
	return map[string]string{replacedRowIDsKey: strconv.FormatInt(from, 10)}
}

// ShowsSameAs reports whether two versions of a table are known to have the same rows and definition.
func (t *Table) ShowsSameAs(other *Table) bool {
	isSameRef := func(a, b SnapshotRef) bool {
		isSame := t.Snapshot(a.SnapshotID).originalID() == other.Snapshot(b.SnapshotID).originalID()
		a.SnapshotID = b.SnapshotID
		return isSame && a == b
	}
	own, others := t.Refs, other.Refs
	if t.Current() == nil || other.Current() == nil {
		own, others = t.OtherRefs(), other.OtherRefs()
	}
	return t.Current().originalID() == other.Current().originalID() && maps.EqualFunc(own, others, isSameRef) &&
		t.FormatVersion == other.FormatVersion && t.Location == other.Location &&
		maps.Equal(t.Properties, other.Properties) && t.Schema().Equal(other.Schema()) &&
		t.SpecByID(t.DefaultSpecID).Equal(other.SpecByID(other.DefaultSpecID)) &&
		t.sortOrderByID(t.DefaultSortOrderID).Equal(other.sortOrderByID(other.DefaultSortOrderID))
}

// SharedRowIDs returns the first row id that two versions of a table may have given to different rows. Older may
// have snapshots that they have expired.
func (t *Table) SharedRowIDs(other, older *Table) (shared int64) {
	if t.NextRowID == 0 || other.NextRowID == 0 {
		return 0
	}
	others := other.rowIDsStillMeant(t, older)
	for original, next := range t.rowIDsStillMeant(other, older) {
		shared = max(shared, min(next, others[original]))
	}
	return shared
}

// rowIDsStillMeant returns, by each ancestor's original, the id below which t gives rows the ids that the ancestor did.
func (t *Table) rowIDsStillMeant(other, older *Table) map[int64]int64 {
	meant, limit := map[int64]int64{}, int64(math.MaxInt64)
	seen := map[int64]bool{}
	for s := t.Current(); s != nil && !seen[s.ID]; {
		seen[s.ID] = true
		meant[s.originalID()] = max(meant[s.originalID()], min(limit, s.NextRowID()))
		limit = min(limit, s.summaryNumber(replacedRowIDsKey, limit))
		if s.ParentID == nil {
			break
		}
		s = cmp.Or(t.Snapshot(*s.ParentID), older.Snapshot(*s.ParentID), other.Snapshot(*s.ParentID))
	}
	return meant
}
