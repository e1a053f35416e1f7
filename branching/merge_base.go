package branching

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/icefork/icefork/branching/store"
)

// fork is where two lines of history parted.
type fork struct {
	// bases are all the best common ancestors, the highest generation first.
	bases []*store.Commit
	// floor is a generation that no commit which only the source reaches lies below.
	floor int64
}

// only reports whether c is the one merge base, which makes it an ancestor of both sides.
func (f fork) only(c *store.Commit) bool { return len(f.bases) == 1 && f.bases[0].ID == c.ID }

type paint uint8

const (
	fromSource paint = 1 << iota
	fromTarget
	belowBase
)

type painted struct {
	*store.Commit
	paint paint
}

// findFork paints down from both sides in order of generation, so each commit
// has all its colours when its turn comes, and one with both is a best common
// ancestor unless it lies below another. Dates play no part.
func findFork(ctx context.Context, h history, source *store.Commit, targets ...*store.Commit) (fork, error) {
	queue := []painted{{source, fromSource}}
	for _, target := range targets {
		queue = enqueue(queue, painted{target, fromTarget})
	}
	found := fork{floor: math.MaxInt64}
	for slices.ContainsFunc(queue, func(p painted) bool { return p.paint&(fromSource|belowBase) == fromSource }) {
		top := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if top.paint == fromSource|fromTarget {
			found.bases = append(found.bases, top.Commit)
			top.paint |= belowBase
		}
		var waiting int64
		if len(queue) > 0 {
			waiting = queue[len(queue)-1].Generation
		}
		// A busy target is far ahead of an old branch, and the store can make all of its jumps at once.
		if stored, ok := h.(*store.Store); ok && top.paint == fromTarget && top.SkipFloor > waiting {
			c, err := stored.AtFloor(ctx, top.Commit, waiting)
			if err != nil {
				return fork{}, err
			}
			queue = enqueue(queue, painted{c, fromTarget})
			continue
		}
		next, floor := moveDown(top.Commit, waiting)
		if top.paint == fromSource {
			found.floor = min(found.floor, floor)
		}
		var err error
		if queue, err = top.spread(ctx, h, queue, next); err != nil {
			return fork{}, err
		}
	}
	return found, nil
}

// moveDown returns the commits that stand for c's ancestors, and the floor of
// those left behind. What lies wholly above the generation that is waiting can
// get no other colour, and is jumped over.
func moveDown(c *store.Commit, waiting int64) (next [2]int64, floor int64) {
	switch {
	case c.SkipID != 0 && c.SkipFloor > waiting:
		return [2]int64{c.SkipID}, c.SkipFloor
	case c.StepFloor > waiting:
		return [2]int64{c.ParentID}, c.StepFloor
	}
	return [2]int64{c.ParentID, c.MergedID}, c.Generation
}

// spread queues the commits with these ids, of which 0 is none, in p's colours.
func (p painted) spread(ctx context.Context, h history, queue []painted, ids [2]int64) ([]painted, error) {
	for _, id := range ids {
		if id == 0 {
			continue
		}
		c, err := h.Commit(ctx, id)
		if err != nil {
			return nil, err
		}
		queue = enqueue(queue, painted{c, p.paint})
	}
	return queue, nil
}

func enqueue(queue []painted, p painted) []painted {
	i, found := slices.BinarySearchFunc(queue, p, func(a, b painted) int {
		return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.ID, b.ID))
	})
	if found {
		queue[i].paint |= p.paint
		return queue
	}
	return slices.Insert(queue, i, p)
}
