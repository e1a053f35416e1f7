package branching

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// A table's snapshots stop telling what a side did once some have expired, or once
// merges have folded other branches' work into them. The lake's commits still
// tell: each write that a side has, and the base lacks, is in exactly one of them.

// Past these limits a merge makes do with the table's snapshots.
const (
	maxTracedCommits = 20_000
	maxTracedWrites  = 1_000
)

// errUntraceable says that the commits do not give a side's writes either.
var errUntraceable = errors.New("the side's writes cannot be traced")

// trail is the commits that one side of a merge has and its bases lack. It finds them when first asked.
type trail struct {
	heads, bases []*store.Commit

	walked  bool
	commits []*store.Commit
	err     error
}

func trailsSince(parted fork, source *store.Commit, targets ...*store.Commit) [2]*trail {
	return [2]*trail{{heads: []*store.Commit{source}, bases: parted.bases}, {heads: targets, bases: parted.bases}}
}

// ownCommits returns those that are no merges, each after its ancestors.
func (l *trail) ownCommits(ctx context.Context, h history) ([]*store.Commit, error) {
	if !l.walked {
		l.walked = true
		l.commits, l.err = l.walk(ctx, h)
	}
	return l.commits, l.err
}

func (l *trail) walk(ctx context.Context, h history) (own []*store.Commit, err error) {
	var queue []painted
	for _, c := range l.heads {
		queue = enqueue(queue, painted{c, fromSource})
	}
	for _, c := range l.bases {
		queue = enqueue(queue, painted{c, belowBase})
	}
	for visited := 0; slices.ContainsFunc(queue, func(p painted) bool { return p.paint == fromSource }); visited++ {
		if visited == maxTracedCommits {
			return nil, errUntraceable
		}
		top := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		next := [2]int64{top.ParentID, top.MergedID}
		if top.paint != fromSource {
			next, _ = moveDown(top.Commit, queue[len(queue)-1].Generation)
		} else if top.MergedID == 0 {
			own = append(own, top.Commit)
		}
		for _, id := range next {
			if id == 0 {
				continue
			}
			c, err := h.Commit(ctx, id)
			if err != nil {
				return nil, err
			}
			queue = enqueue(queue, painted{c, top.paint})
		}
	}
	slices.Reverse(own)
	return own, nil
}

// trace returns every snapshot that engines made of a table along a trail, which ends in side.
// One lineage throughout shows that none of them was undone, or left out of a merge.
func (t tableMerger) trace(l *trail, side *entry.Entry, table *iceberg.Table) (steps []iceberg.SnapshotDiff, err error) {
	commits, err := l.ownCommits(t.ctx, t.lake.store)
	if err != nil {
		return nil, err
	}
	var writes [][2]*entry.Entry
	for _, c := range commits {
		before, after, err := t.entriesAround(c, side.UUID)
		switch {
		case err != nil:
			return nil, err
		case entry.Unchanged(before, after):
			continue
		case before == nil || after == nil || before.Lineage != side.Lineage || after.Lineage != side.Lineage || len(writes) == maxTracedWrites:
			return nil, errUntraceable
		}
		writes = append(writes, [2]*entry.Entry{before, after})
	}
	for _, write := range writes {
		more, err := t.stepsOfWrite(write[0], write[1], table)
		if tableio.IsBadFile(err) {
			err = errUntraceable
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

func (t tableMerger) stepsOfWrite(beforeEntry, afterEntry *entry.Entry, latest *iceberg.Table) ([]iceberg.SnapshotDiff, error) {
	before, after, err := t.files.TablesOf(t.ctx, beforeEntry, afterEntry)
	if err != nil {
		return nil, err
	}
	// An engine that may delete files has deleted those of the snapshots that it expired.
	mayBeDeleted := !strings.EqualFold(after.Properties[iceberg.GCEnabledProperty], "false")
	specRemoved := slices.ContainsFunc(after.Specs, func(s *iceberg.PartitionSpec) bool { return !s.Equal(latest.SpecByID(s.ID)) })
	run := after.Unshared(before)
	if mayBeDeleted || specRemoved || !run.Complete {
		return nil, errUntraceable
	}
	return t.files.SnapshotDiffs(t.ctx, run, before)
}

// entriesAround returns a table's entry in a commit's parent and in the commit, whatever its name is there.
func (t tableMerger) entriesAround(c *store.Commit, uuid string) (before, after *entry.Entry, err error) {
	find := func(c *store.Commit) (*entry.Entry, error) {
		if err := t.lake.checkNoneCollected(t.ctx, c); err != nil {
			return nil, err
		}
		state := t.lake.stateOf(c)
		switch keys, err := state.keysOf(t.ctx, uuid); {
		case err != nil || len(keys) == 0:
			return nil, err
		case len(keys) > 1:
			return nil, errUntraceable
		default:
			e, err := state.Get(t.ctx, keys[0])
			if err == nil {
				err = t.lake.CheckNotErased(t.ctx, entry.Item{Key: keys[0], Entry: e})
			}
			return e, err
		}
	}
	parent, err := t.lake.store.Commit(t.ctx, c.ParentID)
	if err == nil {
		before, err = find(parent)
	}
	if err == nil {
		after, err = find(c)
	}
	// What GC has given up may still be in a cache, and names files that are gone.
	if errors.Is(err, fault.Gone) {
		err = errUntraceable
	}
	return before, after, err
}
