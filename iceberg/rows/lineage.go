package rows

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/icefork/icefork/iceberg"
)

// From format version 3, a row has an id and the sequence number of its last update. Where these columns are null or
// missing, the row inherits them from its file.
const (
	rowIDID       = math.MaxInt32 - 107
	lastUpdatedID = math.MaxInt32 - 108
	// unassigned stands for a null in either column.
	unassigned = -1
)

func lineageColumns() []iceberg.Field {
	return []iceberg.Field{
		reservedField(rowIDID, "_row_id", "long", false),
		reservedField(lastUpdatedID, "_last_updated_sequence_number", "long", false),
	}
}

// storedLineage returns what the file holds in a lineage column.
func (b *batch) storedLineage(f *field, rows []int) ([]int64, error) {
	v, err := b.vector(f)
	if err != nil {
		return nil, err
	}
	numbers, at := slices.Repeat([]int64{unassigned}, len(rows)), integersOf(v.values)
	for i, row := range rows {
		if !v.null(row) {
			numbers[i] = at(row)
		}
	}
	return numbers, nil
}

// lineage is storedLineage with what the rows inherit. Just after an upgrade, files have nothing to inherit.
func (b *batch) lineage(f *field, rows []int) ([]int64, error) {
	numbers, err := b.storedLineage(f, rows)
	file := b.file.entry
	if err != nil || file.FirstRowID == nil {
		return numbers, err
	}
	for i, row := range rows {
		switch {
		case numbers[i] != unassigned:
		case f.id == rowIDID:
			numbers[i] = *file.FirstRowID + int64(b.position(row))
		default:
			numbers[i] = file.Sequence
		}
	}
	return numbers, nil
}

// lineageAt reads one lineage column of rows, with (*batch).lineage or (*batch).storedLineage.
func (c *call) lineageAt(
	ctx context.Context, locations []Location, id int, read func(*batch, *field, []int) ([]int64, error),
) ([]int64, error) {
	f := findField(newFields(lineageColumns(), nil, 0), func(f *field) bool { return f.id == id })
	numbers := slices.Repeat([]int64{unassigned}, len(locations))
	locations = withColumns(locations, func(*version) []*field { return []*field{f} })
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
	return c.lineageAt(ctx, replacedBy(rows), rowIDID, (*batch).lineage)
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
	deleted := slices.DeleteFunc(slices.Clone(edit.Remove), func(l Location) bool { return replaced[l.Place()] })
	if len(deleted) == 0 || len(replaced) == len(edit.Add) {
		return edit.Add, nil
	}
	deletedIDs, err := c.lineageAt(ctx, deleted, rowIDID, (*batch).lineage)
	if err != nil {
		return nil, err
	}
	byID := map[int64]Location{}
	for i, id := range deletedIDs {
		if id != unassigned && id < edit.SharedRowIDs {
			byID[id] = deleted[i]
		}
	}
	insertedIDs, err := c.lineageAt(ctx, inserted, rowIDID, (*batch).storedLineage)
	paired := slices.Clone(edit.Add)
	for i, id := range insertedIDs {
		if row, found := byID[id]; found {
			paired[i].Replaces = row
			delete(byID, id)
		}
	}
	return paired, err
}

func lineageArray(numbers []int64) arrow.Array {
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	valid := make([]bool, len(numbers))
	for i, number := range numbers {
		valid[i] = number != unassigned
	}
	builder.AppendValues(numbers, valid)
	return builder.NewArray()
}
