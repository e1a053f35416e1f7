package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

const (
	deletionsPerStep = 500
	sampleSize       = 20
)

// collection is one run of GC.
//
// Invariants, which make it safe to interrupt anywhere and to run beside any write:
//   - Nothing is deleted before all that must stay has been read. A read that fails is repeated, and
//     ends the job if it goes on failing. Only a file that is missing or malformed is passed over, and its table spared.
//   - Nothing is deleted before the horizon is on disk. From then on no write can
//     take up a commit that was given up, so new commits refer only to what was
//     marked and to new files.
//   - The commits that stay are listed in the horizon's own transaction, which runs alone.
//   - A file written after the job began is never deleted, and neither is a tree node stored after then.
type collection struct {
	*Keeper
	request spec.GCRequest
	job     *job
	began   time.Time
	graph   *graph
}

func (c *collection) run(ctx context.Context) error {
	var nodes idSet
	err := c.retry(ctx, func() (err error) {
		nodes, err = storedNodes(ctx, c.lake.Store())
		return err
	})
	if err != nil {
		return err
	}
	marked, err := c.markAndSetHorizon(ctx)
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	if err := c.sweepFiles(ctx, marked); err != nil {
		return err
	}
	return c.sweepNodes(ctx, nodes, marked)
}

func (c *collection) markAndSetHorizon(ctx context.Context) (*marking, error) {
	retain := orDefault(c.request.RetainHistory, DefaultRetainHistory)
	var kept roots
	var erasure map[store.Version]bool
	err := c.retry(ctx, func() (err error) {
		if kept, err = c.findRoots(ctx, c.lake.Store().Reader, c.began, retain); err != nil {
			return err
		}
		erasure, err = c.planErasure(ctx, kept)
		return err
	})
	if err != nil {
		return nil, err
	}
	for version := range erasure {
		c.graph.erased[version.Location] = true
	}
	// Marking comes first too, so that a lake which cannot be read loses no history.
	marked, err := c.mark(ctx, kept)
	if err != nil || !c.request.Apply {
		return marked, err
	}
	err = c.retry(ctx, func() error {
		return c.Reserve.Spend(func() (err error) {
			kept, err = c.setHorizon(ctx, retain, erasure)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return c.mark(ctx, kept)
}

// mark is the graph's, and reports its progress.
func (c *collection) mark(ctx context.Context, kept roots) (marked *marking, err error) {
	err = c.retry(ctx, func() (err error) {
		marked, err = c.graph.mark(ctx, kept)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.job.update(func(j *spec.GCJob) { j.KeptFiles, j.Horizon = c.graph.countFiles(), time.UnixMicro(kept.horizon).UTC() })
	return marked, nil
}

// setHorizon gives up what is not kept now, and returns what is.
func (c *collection) setHorizon(
	ctx context.Context, retain time.Duration, erasure map[store.Version]bool,
) (kept roots, err error) {
	var reprieved []store.Version
	err = c.lake.Store().WriteAlone(ctx, func(tx *store.Tx) (err error) {
		if kept, err = c.findRoots(ctx, tx.Reader, c.began, retain); err != nil {
			return err
		}
		if reprieved, err = c.recordErasure(ctx, tx, kept, erasure); err != nil {
			return err
		}
		var older []int64
		err = kept.each(ctx, c.lake.Store(), func(commit *store.Commit) error {
			if commit.CommitDate.UnixMicro() < kept.horizon {
				older = append(older, commit.ID)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return tx.SetHorizon(store.Horizon{
			At: kept.horizon, SetAt: max(c.lake.Now().UnixMicro(), tx.CachedHorizon().SetAt+1),
		}, older)
	})
	for _, version := range reprieved {
		c.graph.reprieve(ctx, version.Location)
	}
	return kept, err
}

func (c *collection) sweepNodes(ctx context.Context, nodes idSet, marked *marking) error {
	var doomed []int64
	flush := func() (err error) {
		if c.request.Apply && len(doomed) > 0 {
			err = c.retry(ctx, func() error {
				return c.write(ctx, func(tx *store.Tx) error { return tx.DeleteNodes(doomed) })
			})
		}
		if err == nil {
			c.job.update(func(j *spec.GCJob) { j.TreeNodes += int64(len(doomed)) })
		}
		doomed = doomed[:0]
		return err
	}
	for id := range nodes.all {
		if v, known := c.graph.treeNodes[id]; !known || !marked.reached(v) {
			doomed = append(doomed, id)
		}
		if len(doomed) == deletionsPerStep {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}
