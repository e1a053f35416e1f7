package retention

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

// pin is a branch or tag with the commits that it keeps.
type pin struct {
	store.Ref
	// head is nil for a released branch. Bases are its merge bases with its upstream and with main.
	head  *store.Commit
	bases []*store.Commit
	// contained is set for a branch whose head is in the history of its upstream or of main: it has nothing of its own.
	contained bool
}

func (p pin) commits() []*store.Commit {
	if p.head == nil {
		return nil
	}
	return append([]*store.Commit{p.head}, p.bases...)
}

// roots is all that GC must keep.
type roots struct {
	pins []pin
	// horizon is in microseconds, and history holds the commits within it.
	horizon int64
	history []int64
}

// findRoots never returns a commit that was collected before, however long the retention is now.
func (k *Keeper) findRoots(
	ctx context.Context, v store.Reader, now time.Time, retain time.Duration,
) (r roots, err error) {
	last, err := v.Horizon(ctx)
	if err != nil {
		return r, err
	}
	kept, err := v.KeptCommits(ctx)
	if err != nil {
		return r, err
	}
	slices.Sort(kept)
	alive := func(c *store.Commit) bool {
		_, found := slices.BinarySearch(kept, c.ID)
		return found || c.CommitDate.UnixMicro() >= last.At
	}
	if r.pins, err = k.findPins(ctx, v, alive); err != nil {
		return r, err
	}
	r.horizon = max(last.At, now.Add(-retain).UnixMicro())
	// A deletion can be undone for as long as history is kept, however old the ref's commit is.
	recent, err := v.CommitsSince(ctx, r.horizon)
	for _, id := range recent {
		c, err := k.lake.Store().Commit(ctx, id)
		if err != nil {
			return r, err
		}
		if alive(c) {
			r.history = append(r.history, id)
		}
	}
	return r, err
}

func (k *Keeper) findPins(ctx context.Context, v store.Reader, alive func(*store.Commit) bool) ([]pin, error) {
	refs, err := v.AllRefs(ctx)
	if err != nil {
		return nil, err
	}
	heads, mainID := map[int64]*store.Commit{}, int64(0)
	for _, r := range refs {
		if heads[r.ID], err = k.lake.Store().Commit(ctx, r.HeadID); err != nil {
			return nil, err
		}
		if r.Name.IsMain() {
			mainID = r.ID
		}
	}
	pins := make([]pin, len(refs))
	for i, r := range refs {
		// An active ref is read without a look at the horizon, so it is kept without one.
		if pins[i].Ref = r; r.State == spec.StateArchived && (k.lake.GraceExpired(&r) || !alive(heads[r.ID])) {
			continue
		}
		pins[i].head = heads[r.ID]
		for _, id := range slices.Compact([]int64{r.UpstreamID, mainID}) {
			if heads[id] == nil || r.Kind != store.Branch {
				continue
			}
			bases, err := history.AllMergeBases(ctx, k.lake.Store(), heads[r.ID], heads[id])
			if err != nil {
				return nil, err
			}
			for _, base := range bases {
				pins[i].contained = pins[i].contained || base.ID == r.HeadID && id != r.ID
				if alive(base) && !slices.ContainsFunc(pins[i].commits(), func(c *store.Commit) bool { return c.ID == base.ID }) {
					pins[i].bases = append(pins[i].bases, base)
				}
			}
		}
	}
	return pins, nil
}

// pinned returns the ids of the commits that refs keep.
func (r roots) pinned() map[int64]bool {
	ids := map[int64]bool{}
	for _, p := range r.pins {
		for _, c := range p.commits() {
			ids[c.ID] = true
		}
	}
	return ids
}

// each visits every commit once.
func (r roots) each(ctx context.Context, s *store.Store, visit func(*store.Commit) error) error {
	ids := slices.AppendSeq(slices.Clone(r.history), maps.Keys(r.pinned()))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		c, err := s.Commit(ctx, id)
		if err == nil {
			err = visit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addRoots reads all the commits, and returns their trees.
func (g *graph) addRoots(ctx context.Context, r roots) (trees []vertex, err error) {
	erased, err := g.lake.Store().ErasedVersions(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range erased {
		g.erased[version.Location] = true
	}
	if g.folders, _, err = g.sweepable(ctx); err != nil {
		return nil, err
	}
	err = r.each(ctx, g.lake.Store(), func(c *store.Commit) error {
		v, err := g.addCommit(ctx, c)
		trees = append(trees, v)
		return err
	})
	return trees, err
}

// mark reads all that stays.
func (g *graph) mark(ctx context.Context, kept roots) (*marking, error) {
	trees, err := g.addRoots(ctx, kept)
	if err != nil {
		return nil, err
	}
	marked, err := g.markBelow(ctx, trees)
	if err != nil {
		return nil, err
	}
	if damage := marked.treeDamage(); damage != nil {
		return nil, finalError{fmt.Errorf("the database is damaged (`icefork verify` tells more): %w", damage)}
	}
	return marked, nil
}

// treesOf returns the trees of commits that the graph has.
func (g *graph) treesOf(commits ...*store.Commit) []vertex {
	trees := make([]vertex, len(commits))
	for i, c := range commits {
		trees[i] = g.treeNodes[c.Tree.ID]
	}
	return trees
}
