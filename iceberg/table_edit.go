package iceberg

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/icefork/icefork/spec/fault"
)

// TableEdit is a table being changed. Its slices and maps are its own, so its
// fields may be assigned directly; what the slices point at is still shared
// and immutable. After an error, throw it away.
type TableEdit struct {
	Table

	base         *Table // nil for a new table
	versionKnown bool   // false until a new table is given its format version

	// What an id of -1 stands for in an update.
	lastSchemaID, lastSpecID, lastSortOrderID *int

	// bulkIndex holds the snapshots while Apply works through many updates.
	bulkIndex map[int64]*Snapshot
}

// Edit starts a change to the table.
func (t *Table) Edit() *TableEdit {
	return &TableEdit{Table: t.editableCopy(), base: t, versionKnown: true}
}

// NewTableEdit starts from nothing, for the commit of a staged create.
func NewTableEdit() *TableEdit {
	return &TableEdit{Table: Table{
		FormatVersion:   defaultFormatVersion,
		LastPartitionID: firstPartitionFieldID - 1,
		Properties:      map[string]string{},
		Refs:            map[string]SnapshotRef{},
	}}
}

// Apply makes the updates in order. A stale sequence number or row id is a
// fault.CommitFailed, and any other refusal a fault.BadRequest.
func (e *TableEdit) Apply(updates []TableUpdate) error {
	if !e.versionKnown {
		// The version decides how the other updates apply, wherever it stands among them.
		if i := slices.IndexFunc(updates, func(u TableUpdate) bool { return u.formatVersion != 0 }); i >= 0 {
			e.FormatVersion, e.versionKnown = updates[i].formatVersion, true
		}
	}
	const worthAnIndex = 32
	if len(updates) > worthAnIndex {
		e.bulkIndex = e.indexSnapshots()
		defer func() { e.bulkIndex = nil }()
	}
	for len(updates) > 0 {
		// Java sends an update for each snapshot that it expires.
		expired := map[int64]bool{}
		for ; len(updates) > 0 && updates[0].Action == removeSnapshotsAction; updates = updates[1:] {
			for _, id := range updates[0].removedSnapshots {
				expired[id] = true
			}
		}
		e.removeSnapshots(expired)
		if len(updates) == 0 {
			break
		}
		if updates[0].apply == nil {
			return fault.BadRequest.Errorf("Invalid table update: %q has no content", updates[0].Action)
		}
		if err := updates[0].apply(e); err != nil {
			return err
		}
		updates = updates[1:]
	}
	return nil
}

// AddSnapshot adds a snapshot and advances the sequence number and row id. It moves no ref.
func (e *TableEdit) AddSnapshot(s *Snapshot) error {
	if err := s.validateNew(); err != nil {
		return fault.BadRequest.Errorf("Cannot add snapshot %d: %w", s.ID, err)
	}
	// A snapshot without a parent replaces the table. Of two writers that do so at once, both may win.
	stale := s.SequenceNumber < e.LastSequenceNumber || s.SequenceNumber == e.LastSequenceNumber && s.ParentID != nil
	switch {
	case e.hasSnapshot(s.ID):
		return fault.BadRequest.Errorf("Snapshot already exists for id: %d", s.ID)
	case e.FormatVersion == 1 && s.SequenceNumber != 0:
		return fault.BadRequest.Errorf("Sequence number must be 0 in v1: %d", s.SequenceNumber)
	case e.FormatVersion >= 2 && stale:
		return fault.CommitFailed.Errorf("Cannot add snapshot with sequence number %d older than last sequence number %d",
			s.SequenceNumber, e.LastSequenceNumber)
	case e.FormatVersion >= 3 && s.FirstRowID == nil:
		return fault.BadRequest.Errorf("Cannot add a snapshot: first-row-id is null")
	case e.FormatVersion >= 3 && *s.FirstRowID < e.NextRowID:
		return fault.CommitFailed.Errorf("Cannot add a snapshot, first-row-id is behind table next-row-id: %d < %d",
			*s.FirstRowID, e.NextRowID)
	}
	e.Snapshots = append(e.Snapshots, s)
	e.LastSequenceNumber = s.SequenceNumber
	e.reserveRowIDs(s)
	if e.bulkIndex != nil {
		e.bulkIndex[s.ID] = s
	}
	return nil
}

// reserveRowIDs keeps the ids of a valid snapshot's rows from being given out again.
func (t *Table) reserveRowIDs(s *Snapshot) {
	if t.FormatVersion >= 3 {
		t.NextRowID = max(t.NextRowID, s.NextRowID())
	}
}

func (e *TableEdit) hasSnapshot(id int64) bool {
	if e.bulkIndex != nil {
		return e.bulkIndex[id] != nil
	}
	return e.scanForSnapshot(id) != nil
}

// setRef creates or moves a branch or tag. The branch main holds the current snapshot.
func (e *TableEdit) setRef(name string, ref SnapshotRef) error {
	if name == "" {
		return fault.BadRequest.Errorf("Cannot set a ref with an empty name")
	}
	if err := ref.validate(name); err != nil {
		return fault.BadRequest.Errorf("Cannot set %s: %w", name, err)
	}
	if !e.hasSnapshot(ref.SnapshotID) {
		return fault.BadRequest.Errorf("Cannot set %s to unknown snapshot: %d", name, ref.SnapshotID)
	}
	e.Refs[name] = ref
	return nil
}

// RemoveRef removes a branch or tag, if it is there.
func (e *TableEdit) RemoveRef(name string) { delete(e.Refs, name) }

// removeSnapshots removes those of the snapshots that are there, with their refs and statistics.
func (e *TableEdit) removeSnapshots(ids map[int64]bool) {
	if len(ids) == 0 {
		return
	}
	e.Snapshots = slices.DeleteFunc(e.Snapshots, func(s *Snapshot) bool {
		if ids[s.ID] {
			delete(e.bulkIndex, s.ID)
		}
		return ids[s.ID]
	})
	e.Statistics = dropStatistics(e.Statistics, ids)
	e.PartitionStatistics = dropStatistics(e.PartitionStatistics, ids)
	maps.DeleteFunc(e.Refs, func(_ string, ref SnapshotRef) bool { return ids[ref.SnapshotID] })
}

// DropHistory removes all snapshots, refs, logs and statistics. The counters stay.
func (e *TableEdit) DropHistory() {
	e.Snapshots, e.Statistics, e.PartitionStatistics = nil, nil, nil
	e.snapshotLog, e.metadataLog = nil, nil
	e.Refs = map[string]SnapshotRef{}
}

// Finish validates the edit and returns the new table, or the same table that it
// began from if no value changed. previousLocation, if not empty, is where
// that table is stored, and enters the metadata log.
func (e *TableEdit) Finish(previousLocation string, now time.Time) (*Table, error) {
	base := e.base
	if base != nil && e.sameContent(base) {
		return base, nil
	}
	t := e.editableCopy()
	if base == nil {
		base, previousLocation = &Table{}, ""
		t.fillInNewTable()
	}
	known := 0
	for known < min(len(t.Snapshots), len(base.Snapshots)) && t.Snapshots[known] == base.Snapshots[known] {
		known++
	}
	if err := cmp.Or(t.validateChanges(base), t.validate(known)); err != nil {
		return nil, fault.BadRequest.Errorf("Invalid table metadata: %w", err)
	}
	for _, s := range t.Snapshots[known:] {
		t.reserveRowIDs(s)
	}

	nowMS := max(0, now.UnixMilli())
	if known < len(base.Snapshots) {
		t.pruneSnapshotLog()
	}
	if t.needsSnapshotLogEntry(base) {
		t.logCurrentSnapshot(t.becameCurrentMS(base, nowMS))
	}
	if previousLocation != "" {
		t.logPreviousFile(previousLocation, base.LastUpdatedMS)
	}
	t.LastUpdatedMS = max(nowMS, base.LastUpdatedMS, t.lastLoggedMS())
	t.seal(base)
	return &t, nil
}

// fillInNewTable supplies what a new table need not be told.
func (t *Table) fillInNewTable() {
	if t.UUID == "" {
		t.UUID = uuid.NewString()
	}
	if len(t.Specs) == 0 {
		t.Specs = []*PartitionSpec{{}}
	}
	if len(t.SortOrders) == 0 {
		t.SortOrders = []*SortOrder{{ID: unsortedOrderID}}
	}
}

// needsSnapshotLogEntry looks at the outcome alone: no reader saw a snapshot
// that was current only in the middle of a commit.
func (t *Table) needsSnapshotLogEntry(base *Table) bool {
	current := t.currentSnapshotID()
	logWasEmptied := len(t.snapshotLog) == 0 && len(base.snapshotLog) > 0
	return current != noSnapshotID && (current != base.currentSnapshotID() || logWasEmptied)
}

// becameCurrentMS is a new snapshot's own time, so that time travel to that
// time finds it. For a rollback it is now. So it is for a writer whose clock
// runs well ahead: Java cannot commit to a table whose log ends in the future.
func (t *Table) becameCurrentMS(base *Table, nowMS int64) int64 {
	current := t.Current()
	if base.scanForSnapshot(current.ID) != nil || current.TimestampMS > nowMS+logToleranceMS/2 {
		return nowMS
	}
	return current.TimestampMS
}

// sameContent compares everything but the time of the last update.
func (t *Table) sameContent(o *Table) bool {
	return t.FormatVersion == o.FormatVersion && t.UUID == o.UUID && t.Location == o.Location &&
		t.LastSequenceNumber == o.LastSequenceNumber && t.NextRowID == o.NextRowID &&
		t.sameLayout(o) && maps.Equal(t.Properties, o.Properties) && maps.Equal(t.Refs, o.Refs) &&
		slices.EqualFunc(t.Snapshots, o.Snapshots, func(a, b *Snapshot) bool {
			return a == b || bytes.Equal(a.raw, b.raw)
		}) &&
		slices.EqualFunc(t.Statistics, o.Statistics, (*StatisticsFile).equal) &&
		slices.EqualFunc(t.PartitionStatistics, o.PartitionStatistics, (*StatisticsFile).equal) &&
		slices.EqualFunc(t.EncryptionKeys, o.EncryptionKeys, (*EncryptionKey).equal) &&
		slices.Equal(t.snapshotLog, o.snapshotLog) &&
		slices.EqualFunc(t.metadataLog, o.metadataLog, func(a, b metadataLogEntry) bool { return bytes.Equal(a.raw, b.raw) })
}

func (t *Table) sameLayout(o *Table) bool {
	return t.LastColumnID == o.LastColumnID && t.CurrentSchemaID == o.CurrentSchemaID &&
		t.LastPartitionID == o.LastPartitionID && t.DefaultSpecID == o.DefaultSpecID &&
		t.DefaultSortOrderID == o.DefaultSortOrderID &&
		slices.EqualFunc(t.Schemas, o.Schemas, func(a, b *Schema) bool { return a.ID == b.ID && a.Equal(b) }) &&
		slices.EqualFunc(t.Specs, o.Specs, func(a, b *PartitionSpec) bool { return a.ID == b.ID && a.Equal(b) }) &&
		slices.EqualFunc(t.SortOrders, o.SortOrders, func(a, b *SortOrder) bool { return a.ID == b.ID && a.Equal(b) })
}
