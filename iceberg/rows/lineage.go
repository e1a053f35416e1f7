package rows

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg/datafile"
)

// lineageAt reads one lineage column of rows, with Batch.Lineage or Batch.StoredLineage.
func (c *call) lineageAt(
	ctx context.Context, locations []Location, id int, read func(*datafile.Batch, *datafile.Field, []int) ([]int64, error),
) ([]int64, error) {
	f := datafile.LineageField(id)
	numbers := slices.Repeat([]int64{datafile.Unassigned}, len(locations))
	locations = withColumns(locations, func(*version) []*datafile.Field { return []*datafile.Field{f} })
	return numbers, c.visit(ctx, locations, nil, func(_ context.Context, s selection) error {
		found, err := read(s.batch, f, s.rows)
		for i, number := range found {
			numbers[s.indexes[i]] = number
		}
		return err
	})
}

// replacedIDs returns the id of the row that each new row replaces.
func (c *call) replacedIDs(ctx context.Context, rows []NewRow) ([]int64, error) {
	return c.lineageAt(ctx, replacedBy(rows), datafile.RowIDID, (*datafile.Batch).Lineage)
}

// pairByRowID returns the edit's new rows. One that stores the id of a removed row is an update of it, though no key
// says so, and replaces it.
func (c *call) pairByRowID(ctx context.Context, edit Edit) ([]NewRow, error) {
	if edit.SharedRowIDs == 0 {
		return edit.Add, nil
	}
	inserted, replaced := make([]Location, len(edit.Add)), map[Place]bool{}
	for i, row := range edit.Add {
		if row.Replaces.IsZero() {
			inserted[i] = row.From
		} else {
			replaced[row.Replaces.Place()] = true
		}
	}
	deleted := slices.Concat(edit.Remove, edit.RemovedElsewhere)
	deleted = slices.DeleteFunc(deleted, func(l Location) bool { return replaced[l.Place()] })
	if len(deleted) == 0 || len(replaced) == len(edit.Add) {
		return edit.Add, nil
	}
	deletedIDs, err := c.lineageAt(ctx, deleted, datafile.RowIDID, (*datafile.Batch).Lineage)
	if err != nil {
		return nil, err
	}
	byID := map[int64]Location{}
	for i, id := range deletedIDs {
		if id != datafile.Unassigned && id < edit.SharedRowIDs {
			byID[id] = deleted[i]
		}
	}
	insertedIDs, err := c.lineageAt(ctx, inserted, datafile.RowIDID, (*datafile.Batch).StoredLineage)
	paired := slices.Clone(edit.Add)
	for i, id := range insertedIDs {
		if row, found := byID[id]; found {
			paired[i].Replaces = row
			delete(byID, id)
		}
	}
	return paired, err
}
