package rows

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
)

// Preview returns the columns of a table, and up to limit of its rows that pass a filter, which is as in a Query.
func (r *Reader) Preview(ctx context.Context, t *iceberg.Table, filter string, limit int) (spec.Rows, error) {
	const tasksPerPage = 256
	ctx, c, done := r.begin(ctx)
	defer done()
	v, err := newVersion(t, datafile.NewFields(t.Schema().Fields(), nil, c.seed), filter)
	if err != nil {
		return spec.Rows{}, err
	}
	columns, records := datafile.ColumnsOf(v.columns), []spec.Row{}
	// The first file is often enough, so more files are read at a time only while rows are missing.
	atOnce := 1
	for tasks, err := range v.plan.AllTasks(ctx, c.files, tasksPerPage) {
		if err != nil {
			return spec.Rows{}, err
		}
		for len(tasks) > 0 {
			count := min(atOnce, len(tasks))
			found, err := c.firstRows(ctx, v, tasks[:count], limit-len(records))
			if err != nil {
				return spec.Rows{}, err
			}
			records = append(records, found...)
			if len(records) >= limit {
				return spec.Rows{Columns: columns, Rows: records[:limit]}, nil
			}
			tasks, atOnce = tasks[count:], min(2*atOnce, datafile.ParallelFiles)
		}
	}
	return spec.Rows{Columns: columns, Rows: records}, nil
}

// firstRows returns up to limit rows of each task.
func (c *call) firstRows(ctx context.Context, v *version, tasks []*scan.Task, limit int) ([]spec.Row, error) {
	if err := c.Admit(tasks); err != nil {
		return nil, withFilterHint(err)
	}
	found := make([][]spec.Row, len(tasks))
	fileAt := func(i int) *manifest.Entry { return tasks[i].File }
	err := datafile.EachFile(ctx, len(tasks), fileAt, func(ctx context.Context, i int) error {
		deletes, err := c.DeletesOf(ctx, v.table, tasks[i])
		if err != nil {
			return err
		}
		file, err := c.Open(ctx, v.table, tasks[i].File, slices.Concat(v.columns, deletes.Fields()))
		if err != nil {
			return err
		}
		defer file.Close()
		needsMore := func(_, _ int64) bool { return len(found[i]) < limit }
		return file.ReadInOrder(ctx, needsMore, func(b *datafile.Batch) error {
			_, live, err := differingRows(b, v.filter, nil, deletes)
			if err != nil {
				return err
			}
			records, err := b.Records(ctx, v.columns, live[:min(len(live), limit-len(found[i]))])
			found[i] = append(found[i], records...)
			return err
		})
	})
	return slices.Concat(found...), err
}
