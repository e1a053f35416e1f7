package scan

import (
	"encoding/json"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

// Request is the body of planTableScan.
type Request struct {
	SnapshotID        *int64          `json:"snapshot-id"`
	StartSnapshotID   *int64          `json:"start-snapshot-id"`
	EndSnapshotID     *int64          `json:"end-snapshot-id"`
	UseSnapshotSchema bool            `json:"use-snapshot-schema"`
	CaseSensitive     *bool           `json:"case-sensitive"`
	Filter            json.RawMessage `json:"filter"`
	Select            []string        `json:"select"`
	StatsFields       []string        `json:"stats-fields"`
	MinRows           int64           `json:"min-rows-requested"`
}

// New checks a request against a table. The plan's tokens carry version, which
// is the caller's way to find the same metadata again.
func New(table *iceberg.Table, version string, request Request) (*Plan, error) {
	if request.MinRows < 0 {
		return nil, fault.BadRequest.Errorf("min-rows-requested cannot be negative, as %d is", request.MinRows)
	}
	snapshot, err := request.snapshotIn(table)
	if err != nil {
		return nil, err
	}
	s := state{
		Version: version, TableUUID: table.UUID, StartID: request.StartSnapshotID, SchemaID: table.CurrentSchemaID,
		IgnoreCase: request.CaseSensitive != nil && !*request.CaseSensitive, RowsWanted: request.MinRows,
	}
	if string(request.Filter) != "null" {
		s.Filter = request.Filter
	}
	// PyIceberg selects by the snapshot's names, though it does not ask for the snapshot's schema.
	schemas := []*iceberg.Schema{table.Schema()}
	if snapshot != nil {
		s.SnapshotID = &snapshot.ID
		if snapshot.SchemaID != nil && table.SchemaByID(*snapshot.SchemaID) != nil {
			schemas = append(schemas, table.SchemaByID(*snapshot.SchemaID))
		}
	}
	if request.UseSnapshotSchema {
		schemas = schemas[len(schemas)-1:]
	}
	s.SchemaID = schemas[0].ID
	if _, err := columnIDs(request.Select, schemas, s.IgnoreCase); err != nil {
		return nil, fault.BadRequest.Errorf("select: %w", err)
	}
	if s.Stats, err = columnIDs(request.StatsFields, schemas, s.IgnoreCase); err != nil {
		return nil, fault.BadRequest.Errorf("stats-fields: %w", err)
	}
	return newPlan(table, s)
}

// snapshotIn returns the snapshot that is scanned, or that ends the range. An empty table has none.
func (r Request) snapshotIn(table *iceberg.Table) (*iceberg.Snapshot, error) {
	id := r.SnapshotID
	switch {
	case id != nil && (r.StartSnapshotID != nil || r.EndSnapshotID != nil):
		return nil, fault.BadRequest.Errorf("snapshot-id cannot be given with start-snapshot-id or end-snapshot-id")
	case (r.StartSnapshotID == nil) != (r.EndSnapshotID == nil):
		return nil, fault.BadRequest.Errorf("an incremental scan needs both start-snapshot-id and end-snapshot-id")
	case r.EndSnapshotID != nil:
		id = r.EndSnapshotID
	case id == nil:
		return table.Current(), nil
	}
	return findSnapshot(table, *id)
}

func findSnapshot(table *iceberg.Table, id int64) (*iceberg.Snapshot, error) {
	if snapshot := table.Snapshot(id); snapshot != nil {
		return snapshot, nil
	}
	return nil, fault.BadRequest.Errorf("Cannot find snapshot with ID %d", id)
}

// columnIDs finds each name in the first schema that has it, and returns the ids in order.
func columnIDs(names []string, schemas []*iceberg.Schema, ignoreCase bool) (ids []int, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	first, last := columnsOf(schemas[0], ignoreCase), columnsOf(schemas[len(schemas)-1], ignoreCase)
	for _, name := range names {
		found, err := first.named(name)
		if err != nil {
			found, _ = last.named(name)
		}
		switch {
		case found != nil:
			ids = append(ids, found.id)
		// Java sends null for a column that it wants statistics of but does not select.
		case name != "*" && name != "" && !isMetadataColumn(name):
			return nil, err
		}
	}
	if slices.Contains(names, "*") {
		for id := range first.byID {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
