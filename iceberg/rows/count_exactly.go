package rows

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
)

var errEnough = errors.New("enough rows were counted")

// CountUpTo returns the exact number of a table's rows, or enough if it has at least so many. It opens a data file only
// if equality deletes apply to it, and the other files do not have enough.
func (r *Reader) CountUpTo(ctx context.Context, t *iceberg.Table, enough int64) (int64, error) {
	totals, err := r.files.Totals(ctx, t)
	surelyEnough := totals.EqualityDeletes == 0 && totals.Rows-totals.PositionDeletes >= enough
	if err != nil || totals.DeleteFiles == 0 || surelyEnough {
		return min(totals.Rows, enough), err
	}
	ctx, c, done := r.begin(ctx)
	defer done()
	var count atomic.Int64
	bounded := map[listedAt]bool{}
	err = NewCounter(r.files).EachFile(ctx, t, func(file *manifest.Entry, live Count) {
		if live.AtMost {
			bounded[placeOf(file)] = true
		} else {
			count.Add(live.Rows)
		}
	})
	if err == nil && count.Load() < enough && len(bounded) > 0 {
		err = c.countLive(ctx, t, bounded, &count, enough)
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return min(count.Load(), enough), err
}

// countLive adds the live rows of some files to count. It takes a few files at a time, so that only those which it
// needs count against the work limit.
func (c *call) countLive(
	ctx context.Context, t *iceberg.Table, files map[listedAt]bool, count *atomic.Int64, enough int64,
) error {
	v, err := c.wholeVersion(t)
	if err != nil {
		return err
	}
	reader := arrivalReader{call: c, version: v}
	// The deletes bring the fields that they compare.
	reader.fieldsOf = func(*manifest.Entry) []*datafile.Field { return v.columns[:1] }
	reader.visit = func(_ context.Context, a arrived) error {
		if count.Add(int64(len(a.rows))) >= enough {
			return errEnough
		}
		return nil
	}
	for tasks, err := range v.plan.AllTasks(ctx, c.files, tasksAtOnce) {
		if err != nil {
			return err
		}
		tasks = slices.DeleteFunc(tasks, func(task *scan.Task) bool { return !files[placeOf(task.File)] })
		for few := range slices.Chunk(tasks, datafile.ParallelFiles) {
			if err := reader.readTasks(ctx, few); err != nil {
				return err
			}
		}
	}
	return nil
}
