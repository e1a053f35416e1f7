package rows

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
)

const (
	// tasksAtOnce is how many files a walk through a whole table plans at a time.
	tasksAtOnce = 10_000
	// parallelCounts is high because a delete file is small, so that the time goes to waiting for it.
	parallelCounts = 32
)

// Count is a number of rows after deletes.
type Count struct {
	Rows int64
	// AtMost is set if equality deletes may hide some of those rows. Only the data files could tell.
	AtMost bool
}

// Add adds another count.
func (c *Count) Add(other Count) {
	c.Rows += other.Rows
	c.AtMost = c.AtMost || other.AtMost
}

// Size is what a snapshot holds. Files and Bytes cover data and delete files.
type Size struct {
	Count
	Files, Bytes int64
}

// Counter counts rows from manifests and position deletes. It trusts no snapshot summary, and opens no data file.
// What it has counted stays in the cache of the files.
type Counter struct{ reader *Reader }

// NewCounter returns a counter, which is safe for concurrent use.
func NewCounter(files *tableio.Files) Counter { return Counter{NewReader(files, math.MaxInt64)} }

// snapshotKey names a snapshot in the cache. With the UUID, no table gets the figures of another by naming its files.
type snapshotKey struct {
	uuid, list string
	id         int64
}

// keyOfCurrent gives the zero key if there is no table, or no snapshot.
func keyOfCurrent(t *iceberg.Table) snapshotKey {
	if t == nil || t.Current() == nil {
		return snapshotKey{}
	}
	return snapshotKey{t.UUID, t.Current().ManifestList, t.Current().ID}
}

// Size measures the current snapshot of a table, which may be nil.
func (k Counter) Size(ctx context.Context, t *iceberg.Table) (Size, error) {
	if t == nil {
		return Size{}, nil
	}
	return tableio.Remember(k.reader.files, keyOfCurrent(t), func() (Size, error) {
		totals, err := k.reader.files.Totals(ctx, t)
		size := Size{Files: totals.DataFiles + totals.DeleteFiles, Bytes: totals.Bytes}
		if err != nil || totals.DeleteFiles == 0 {
			size.Rows = totals.Rows
			return size, err
		}
		err = k.EachFile(ctx, t, func(_ *manifest.Entry, live Count) { size.Add(live) })
		return size, err
	})
}

// HasDeletes reports whether any of the tables, which may be nil, has delete files. Without them, each file has the
// rows that its manifest gives.
func (k Counter) HasDeletes(ctx context.Context, tables ...*iceberg.Table) (bool, error) {
	for _, t := range tables {
		if t == nil {
			continue
		}
		manifests, err := k.reader.files.LiveManifests(ctx, t, t.Current())
		if err != nil || slices.ContainsFunc(manifests, (*manifest.Manifest).ListsDeletes) {
			return err == nil, err
		}
	}
	return false, nil
}

// EachFile visits the current data files of a table, each with the rows that it has left.
func (k Counter) EachFile(ctx context.Context, t *iceberg.Table, visit func(*manifest.Entry, Count)) error {
	plan, err := scan.New(t, "", scan.Request{})
	if err != nil {
		return err
	}
	ctx, c, done := k.reader.begin(ctx)
	defer done()
	for tasks, err := range plan.AllTasks(ctx, c.files, tasksAtOnce) {
		if err != nil {
			return err
		}
		counts, err := c.countTasks(ctx, t, tasks)
		if err != nil {
			return err
		}
		for i, task := range tasks {
			visit(task.File, counts[i])
		}
	}
	return nil
}

func (c *call) countTasks(ctx context.Context, t *iceberg.Table, tasks []*scan.Task) ([]Count, error) {
	counts := make([]Count, len(tasks))
	return counts, datafile.InParallel(ctx, len(tasks), parallelCounts, func(ctx context.Context, i int) (err error) {
		counts[i], err = c.countTask(ctx, t, tasks[i])
		return err
	})
}

// countTask counts nothing for a nil task.
func (c *call) countTask(ctx context.Context, t *iceberg.Table, task *scan.Task) (Count, error) {
	if task == nil {
		return Count{}, nil
	}
	deleted, err := c.countDeleted(ctx, t, byPosition(task))
	live := max(0, task.File.Rows-deleted)
	return Count{live, live > 0 && slices.ContainsFunc(task.Deletes, (*manifest.Entry).IsEqualityDelete)}, err
}

// byPosition returns a task without its equality deletes.
func byPosition(task *scan.Task) *scan.Task {
	return &scan.Task{
		File: task.File, Deletes: slices.DeleteFunc(slices.Clone(task.Deletes), (*manifest.Entry).IsEqualityDelete),
	}
}

// deletedKey is a hash of a data file and its position deletes.
type deletedKey xxh3.Uint128

// countDeleted takes a task with position deletes only. A vector's manifest has its exact count. The records of a
// delete file prove nothing: they may repeat, and may name other data files.
func (c *call) countDeleted(ctx context.Context, t *iceberg.Table, task *scan.Task) (int64, error) {
	if len(task.Deletes) == 0 {
		return 0, nil
	}
	// A vector is alone, since it supersedes the delete files. The reader opens no Avro or ORC.
	if only := task.Deletes[0]; only.IsVector() ||
		len(task.Deletes) == 1 && only.Format != "PARQUET" && scan.DeletesFromOneFile(only) {
		return max(0, only.Rows), nil
	}
	names := []string{t.UUID, task.File.Path}
	for _, deletes := range task.Deletes {
		names = append(names, deletes.Path)
	}
	return tableio.Remember(c.files, deletedKey(xxh3.Hash128(fmt.Appendf(nil, "%q", names))), func() (int64, error) {
		deleted, err := c.deletedPositions(ctx, t, task)
		if err != nil {
			return 0, err
		}
		return int64(deleted.GetCardinality()), nil
	})
}

// deletedPositions leaves out the positions that the data file does not have.
func (c *call) deletedPositions(ctx context.Context, t *iceberg.Table, task *scan.Task) (*roaring64.Bitmap, error) {
	d, err := c.DeletesOf(ctx, t, byPosition(task))
	if err != nil {
		return nil, err
	}
	within := roaring64.New()
	within.AddRange(0, uint64(min(max(0, task.File.Rows), math.MaxUint32)))
	within.And(d.Positions)
	return within, nil
}
