package branching

import (
	"context"

	"github.com/icefork/icefork/branching/store"
)

// history reads commits: the store's, or also those of the transaction under way.
type history interface {
	Commit(ctx context.Context, id int64) (*store.Commit, error)
}

// linksAfter places a new commit after parent. Its skip pointers follow the
// skew-binary scheme: two jumps of equal length join into one.
func linksAfter(ctx context.Context, h history, parent *store.Commit, merge *mergeParent) (store.Links, error) {
	links := store.Links{ParentID: parent.ID, Generation: parent.Generation + 1, Depth: parent.Depth + 1}
	links.StepFloor = links.Generation
	if merge != nil {
		links.MergedID = merge.commit.ID
		links.Generation = max(links.Generation, merge.commit.Generation+1)
		links.StepFloor = min(links.Generation, merge.floor)
	}
	links.SkipID, links.SkipDepth, links.SkipFloor = parent.ID, parent.Depth, links.StepFloor
	if parent.SkipID == 0 {
		return links, nil
	}
	jump, err := h.Commit(ctx, parent.SkipID)
	if err != nil {
		return links, err
	}
	if jump.SkipID != 0 && parent.Depth-jump.Depth == jump.Depth-jump.SkipDepth {
		links.SkipID, links.SkipDepth = jump.SkipID, jump.SkipDepth
		links.SkipFloor = min(links.StepFloor, parent.SkipFloor, jump.SkipFloor)
	}
	return links, nil
}

// oldestWhile returns the oldest commit of the first-parent run that starts at
// c and for which holds is true. It takes c to be in the run, and probes
// O(log n) commits, so holds must be false for every commit before the run.
func oldestWhile(ctx context.Context, h history, c *store.Commit, holds func(*store.Commit) (bool, error)) (*store.Commit, error) {
	for next := c.SkipID; next != 0; {
		candidate, err := h.Commit(ctx, next)
		if err != nil {
			return nil, err
		}
		inRun, err := holds(candidate)
		switch {
		case err != nil:
			return nil, err
		case inRun:
			c, next = candidate, candidate.SkipID
		case next == c.ParentID:
			return c, nil
		default:
			next = c.ParentID
		}
	}
	return c, nil
}
