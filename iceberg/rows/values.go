package rows

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/icefork/icefork/spec"
)

// Values returns the values of some rows of a delta, in the same order.
func (r *Reader) Values(ctx context.Context, d *Delta, rows []Row) ([]spec.Row, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	records := make([]spec.Row, len(rows))
	err := c.visitRows(ctx, d, rows, func(ctx context.Context, s selection) error {
		found, err := s.batch.records(ctx, s.version.columns, s.rows)
		for i, record := range found {
			records[s.indexes[i]] = record
		}
		return err
	})
	return records, err
}

// selection is the wanted rows of one batch.
type selection struct {
	version *version
	batch   *batch
	// rows are places in the batch, and indexes are the places of the same rows among all the wanted rows.
	rows, indexes []int
}

// visitRows reads the row groups that hold some rows of a delta. It calls visit in parallel.
func (c *call) visitRows(
	ctx context.Context, d *Delta, rows []Row, visit func(context.Context, selection) error,
) error {
	byFile := make([][]int, len(d.files))
	for i, row := range rows {
		byFile[row.file] = append(byFile[row.file], i)
	}
	return inParallel(ctx, len(d.files), parallelFiles, func(ctx context.Context, index int) error {
		indexes := byFile[index]
		if len(indexes) == 0 {
			return nil
		}
		slices.SortFunc(indexes, func(a, b int) int { return compareRows(rows[a], rows[b]) })
		within := func(start, end int64) []int {
			compare := func(i int, position int64) int { return cmp.Compare(int64(rows[i].position), position) }
			first, _ := slices.BinarySearchFunc(indexes, start, compare)
			last, _ := slices.BinarySearchFunc(indexes, end, compare)
			return indexes[first:last]
		}
		v := d.versionOf(d.files[index])
		file, err := c.open(ctx, v.table, dataFile(d.files[index]), v.columns)
		if err != nil {
			return err
		}
		defer file.close()
		if len(within(0, file.meta.NumRows)) < len(indexes) {
			return corruptError(file.entry.Path, errors.New("it was overwritten while it was read"))
		}
		wanted := func(start, end int64) bool { return len(within(start, end)) > 0 }
		return file.read(ctx, wanted, func(b *batch) error {
			s := selection{version: v, batch: b, indexes: within(b.start, b.start+int64(b.size))}
			for _, i := range s.indexes {
				s.rows = append(s.rows, int(int64(rows[i].position)-b.start))
			}
			return visit(ctx, s)
		})
	})
}
