package rows

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/icefork/icefork/iceberg/datafile"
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
	if err := w.Account.Take(ctx, bytesPerNewRow*int64(len(rows))); err != nil {
		return err
	}
	defer w.Account.Release(bytesPerNewRow * int64(len(rows)))
	layout, err := w.out.DataLayout()
	if err != nil {
		return err
	}
	out, err := w.out.NewFanOut(layout)
	if err != nil {
		return err
	}
	ids := make([]int64, len(rows))
	if layout.Lineage != nil {
		if ids, err = w.replacedIDs(ctx, rows); err != nil {
			return err
		}
	}
	kept, held, err := w.keptCells(ctx, layout, rows)
	defer w.Account.Release(held)
	if err != nil {
		return err
	}
	err = w.visit(ctx, sourcesOf(rows), nil, func(ctx context.Context, s selection) error {
		return out.AddRows(ctx, s.batch, s.version.columns, s.rows, pick(kept, s.indexes), pick(ids, s.indexes))
	})
	if err != nil {
		return err
	}
	return out.Finish(ctx)
}

func pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}

// keptCells reads the cells that each row keeps, or nil. The caller releases the memory that they hold.
func (w *writer) keptCells(
	ctx context.Context, layout *datafile.Layout, rows []NewRow,
) (kept []*datafile.Cells, held int64, err error) {
	replaced, wanted := make([]Location, len(rows)), map[int]bool{}
	for i, row := range rows {
		for _, column := range row.Keeps {
			replaced[i], wanted[column] = row.Replaces, true
		}
	}
	order := slices.Sorted(maps.Keys(wanted))
	replaced = withColumns(replaced, func(v *version) []*datafile.Field { return pick(v.columns, order) })
	kept = make([]*datafile.Cells, len(rows))
	var taken atomic.Int64
	err = w.visit(ctx, replaced, nil, func(ctx context.Context, s selection) error {
		keeps := func(i int) []int { return rows[s.indexes[i]].Keeps }
		found, size, err := layout.CopyCells(s.batch, s.version.columns, order, s.rows, keeps)
		if err != nil {
			return err
		}
		for i, index := range s.indexes {
			kept[index] = found[i]
		}
		if err := w.Account.Take(ctx, size); err != nil {
			return err
		}
		taken.Add(size)
		return nil
	})
	return kept, taken.Load(), err
}
