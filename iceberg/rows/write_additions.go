package rows

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func sourcesOf(rows []NewRow) []Location {
	sources := make([]Location, len(rows))
	for i, row := range rows {
		sources[i] = row.From
	}
	return sources
}

func replacedBy(rows []NewRow) []Location {
	replaced := make([]Location, len(rows))
	for i, row := range rows {
		replaced[i] = row.Replaces
	}
	return replaced
}

// addRows writes rows under the table's default partition spec.
func (w *writer) addRows(ctx context.Context, rows []NewRow) error {
	if len(rows) == 0 {
		return nil
	}
	// This covers the lists of locations, ids and cells.
	const bytesPerNewRow = 100
	if err := w.account.Take(ctx, bytesPerNewRow*int64(len(rows))); err != nil {
		return err
	}
	defer w.account.Release(bytesPerNewRow * int64(len(rows)))
	layout, err := w.dataLayout()
	if err != nil {
		return err
	}
	out, err := w.newFanOut(layout)
	if err != nil {
		return err
	}
	var ids []int64
	if layout.lineage != nil {
		if ids, err = w.replacedIDs(ctx, rows); err != nil {
			return err
		}
	}
	kept, held, err := w.keptCells(ctx, layout, rows)
	defer w.account.Release(held)
	if err != nil {
		return err
	}
	err = w.visit(ctx, sourcesOf(rows), nil, func(ctx context.Context, s selection) error {
		arrays, err := layout.convert(s.batch, s.version.columns, s.rows)
		if err != nil {
			return err
		}
		keptHere := pick(kept, s.indexes)
		for column, values := range arrays {
			if arrays[column], err = patch(values, column, keptHere); err != nil {
				return err
			}
		}
		if layout.lineage != nil {
			arrays = append(arrays, lineageArray(pick(ids, s.indexes)),
				array.MakeArrayOfNull(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64, len(s.rows)))
		}
		return out.write(ctx, layout.record(arrays))
	})
	if err != nil {
		return err
	}
	return out.finish(ctx)
}

func pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}

// cells are the values that a new row keeps of the row that it replaces.
type cells struct {
	// columns are the kept ones, as indexes into the table's schema.
	columns []int
	// arrays are parallel to the table's schema, and have the values at row.
	arrays []arrow.Array
	row    int
}

// keptCells reads the cells that each row keeps, or nil. The caller releases the memory that they hold.
func (w *writer) keptCells(ctx context.Context, layout *layout, rows []NewRow) (kept []*cells, held int64, err error) {
	replaced, wanted := make([]Location, len(rows)), map[int]bool{}
	for i, row := range rows {
		for _, column := range row.Keeps {
			replaced[i], wanted[column] = row.Replaces, true
		}
	}
	order := slices.Sorted(maps.Keys(wanted))
	replaced = withColumns(replaced, func(v *version) []*field { return pick(v.columns, order) })
	kept = make([]*cells, len(rows))
	var taken atomic.Int64
	err = w.visit(ctx, replaced, nil, func(ctx context.Context, s selection) error {
		arrays, size := make([]arrow.Array, len(layout.columns)), int64(0)
		for i, column := range order {
			values, err := layout.convertColumn(s.batch, s.version.columns[i], column, s.rows)
			if err != nil {
				return err
			}
			arrays[column], size = values, size+sizeOf(values)
		}
		for row, index := range s.indexes {
			kept[index] = &cells{rows[index].Keeps, arrays, row}
		}
		if err := w.account.Take(ctx, size); err != nil {
			return err
		}
		taken.Add(size)
		return nil
	})
	return kept, taken.Load(), err
}

// patch returns the values of a column, with those that their rows keep in their place.
func patch(values arrow.Array, column int, kept []*cells) (arrow.Array, error) {
	var s splicer
	for row, c := range kept {
		if c != nil && slices.Contains(c.columns, column) {
			s.add(c.arrays[column], c.row)
		} else {
			s.add(values, row)
		}
	}
	return s.array()
}
