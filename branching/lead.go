package branching

import (
	"context"
	"slices"

	"github.com/icefork/icefork/branching/store"
)

// Lead is the commits that one ref has and another lacks.
type Lead struct {
	// Hashes names them, each before its ancestors.
	Hashes []string
	// More is set if the count was cut short.
	More bool
}

// Leads lists up to limit commits that at has and other lacks, and the other way
// round. Its cost follows the limit, and not how far either ref has moved on.
func (l *Lake) Leads(ctx context.Context, at, other string, limit int) (ahead, behind Lead, err error) {
	source, err := l.resolveText(ctx, at)
	if err != nil {
		return ahead, behind, err
	}
	target, err := l.resolveText(ctx, other)
	if err == nil {
		ahead, err = leadOver(ctx, l.store, source.commit, target.commit, limit)
	}
	if err == nil {
		behind, err = leadOver(ctx, l.store, target.commit, source.commit, limit)
	}
	return ahead, behind, err
}

// leadOver paints as findFork does, but jumps only over what the target reaches.
func leadOver(ctx context.Context, h history, source, target *store.Commit, limit int) (lead Lead, err error) {
	queue := enqueue([]painted{{source, fromSource}}, painted{target, fromTarget})
	for visited := 0; slices.ContainsFunc(queue, func(p painted) bool { return p.paint == fromSource }); visited++ {
		top := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		next := [2]int64{top.ParentID, top.MergedID}
		switch {
		case visited == maxScannedCommits, top.paint == fromSource && len(lead.Hashes) == limit:
			lead.More = true
			return lead, nil
		case top.paint == fromSource:
			lead.Hashes = append(lead.Hashes, top.Hash.String())
		default:
			next, _ = moveDown(top.Commit, queue[len(queue)-1].Generation)
		}
		if queue, err = top.spread(ctx, h, queue, next); err != nil {
			return Lead{}, err
		}
	}
	return lead, nil
}
