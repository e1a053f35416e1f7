package iceberg

import (
	"maps"
	"slices"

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
	if t.FormatVersion >= 3 && s.FirstRowID != nil {
		t.NextRowID = max(t.NextRowID, *s.FirstRowID+*s.AddedRows)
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
