package rows

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
)

// Turnover counts the stored rows that came and left between two versions. Unlike in a Delta, a row that was rewritten
// is in both.
type Turnover struct{ Came, Left Count }

// Turnover compares the current snapshots of two versions of a table. Either may be nil.
func (k Counter) Turnover(ctx context.Context, from, to *iceberg.Table) (Turnover, error) {
	if from == nil || to == nil || from.UUID != to.UUID || from.Current() == nil || to.Current() == nil {
		left, err := k.Size(ctx, from)
		if err != nil {
			return Turnover{}, err
		}
		came, err := k.Size(ctx, to)
		return Turnover{came.Count, left.Count}, err
	}
	key := [2]snapshotKey{keyOfCurrent(from), keyOfCurrent(to)}
	return tableio.Remember(k.reader.files, key, func() (sum Turnover, _ error) {
		hasDeletes, err := k.HasDeletes(ctx, from, to)
		if err != nil {
			return sum, err
		}
		if hasDeletes {
			return k.turnoverWithDeletes(ctx, from, to)
		}
		err = k.reader.files.VisitChanges(ctx, from, to, func(e *manifest.Entry, added bool) error {
			if added {
				sum.Came.Rows += e.Rows
			} else {
				sum.Left.Rows += e.Rows
			}
			return nil
		})
		return sum, err
	})
}

func (k Counter) turnoverWithDeletes(ctx context.Context, from, to *iceberg.Table) (sum Turnover, _ error) {
	ctx, c, done := k.reader.begin(ctx)
	defer done()
	before, err := scan.New(from, "", scan.Request{})
	if err != nil {
		return sum, err
	}
	after, err := scan.New(to, "", scan.Request{})
	if err != nil {
		return sum, err
	}
	changes, err := scan.Changes(ctx, c.files, before, after)
	if err != nil {
		return sum, err
	}
	byFile := make([]Turnover, len(changes))
	err = datafile.InParallel(ctx, len(changes), parallelCounts, func(ctx context.Context, i int) (err error) {
		if byFile[i].Came, err = c.countOnlyIn(ctx, to, changes[i].After, changes[i].Before); err != nil {
			return err
		}
		byFile[i].Left, err = c.countOnlyIn(ctx, to, changes[i].Before, changes[i].After)
		return err
	})
	for _, file := range byFile {
		sum.Came.Add(file.Came)
		sum.Left.Add(file.Left)
	}
	return sum, err
}

// countOnlyIn counts the rows of a data file that are live in one task, and not in the other. Either may be nil.
func (c *call) countOnlyIn(ctx context.Context, t *iceberg.Table, own, other *scan.Task) (Count, error) {
	if own == nil || other == nil {
		return c.countTask(ctx, t, own)
	}
	extra := extraDeletes(other, own)
	if len(extra) == 0 {
		return Count{}, nil
	}
	if slices.ContainsFunc(extra, (*manifest.Entry).IsEqualityDelete) {
		live, err := c.countTask(ctx, t, own)
		return Count{live.Rows, live.Rows > 0}, err
	}
	if len(own.Deletes) == 0 {
		deleted, err := c.countDeleted(ctx, t, other)
		return Count{Rows: min(deleted, own.File.Rows)}, err
	}
	deletedHere, err := c.deletedPositions(ctx, t, own)
	if err != nil {
		return Count{}, err
	}
	deletedThere, err := c.deletedPositions(ctx, t, other)
	if err != nil {
		return Count{}, err
	}
	rows := int64(roaring64.AndNot(deletedThere, deletedHere).GetCardinality())
	return Count{rows, rows > 0 && slices.ContainsFunc(own.Deletes, (*manifest.Entry).IsEqualityDelete)}, nil
}

// extraDeletes returns the delete files that a task has, and another task of the same data file lacks.
func extraDeletes(task, other *scan.Task) []*manifest.Entry {
	shared := map[manifest.FileID]bool{}
	for _, deletes := range other.Deletes {
		shared[deletes.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(task.Deletes), func(e *manifest.Entry) bool { return shared[e.ID()] })
}
