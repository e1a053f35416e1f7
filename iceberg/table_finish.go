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
