package merge

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// Base is the state that a merge compares both sides with.
//
// Crosswise merges leave several merge bases, which are merged with each other first. The trees and files of that
// merge stay in memory. A merge only compares with its base, so nothing that it stores refers to them.
type Base struct {
	history.Bases
	State state.State
	// Files can read the files of State.
	Files *tableio.Files
}

// BaseOf returns the base for a merge by partition of source into target.
func BaseOf(ctx context.Context, lake *branching.Lake, source, target *store.Commit) (Base, error) {
	bases, err := history.MergeBases(ctx, lake.Store(), source, target)
	if err != nil {
		return Base{}, err
	}
	options := spec.MergeOptions{Granularity: spec.GranularityPartition, OnConflict: spec.OnConflictUnionAll}
	return buildBase(ctx, lake, bases, newSettings(lake, options, true))
}

func buildBase(ctx context.Context, lake *branching.Lake, bases history.Bases, s settings) (Base, error) {
	s.forBase, s.inMemory = true, true
	b := baseBuilder{lake, s, tree.NewScratch(lake.Store()), lake.Files().NewBatch(), map[string]state.State{}}
	combined, err := b.combine(ctx, bases.Commits)
	return Base{bases, combined, b.batch.Files}, err
}

type baseBuilder struct {
	lake     *branching.Lake
	settings settings
	scratch  *tree.Overlay
	batch    *tableio.Batch
	// built caches states by the ids of the commits that were merged into them.
	built map[string]state.State
}

func (b *baseBuilder) combine(ctx context.Context, bases []*store.Commit) (state.State, error) {
	if err := b.lake.CheckNotCollected(ctx, bases...); err != nil {
		return state.State{}, fmt.Errorf("the two sides cannot be compared with their merge base: %w", err)
	}
	combined, name := b.lake.StateOf(bases[0]), fmt.Sprint(bases[0].ID)
	for i, next := range bases[1:] {
		name += fmt.Sprint(" ", next.ID)
		if _, done := b.built[name]; !done {
			merged, err := b.mergeNext(ctx, combined, bases[:i+1], next)
			if err != nil {
				return state.State{}, err
			}
			b.built[name] = merged
		}
		combined = b.built[name]
	}
	return combined, nil
}

// mergeNext merges one more base into the state that stands for those before it.
func (b *baseBuilder) mergeNext(
	ctx context.Context, combined state.State, before []*store.Commit, next *store.Commit,
) (state.State, error) {
	bases, err := history.MergeBases(ctx, b.lake.Store(), next, before...)
	if err != nil {
		return state.State{}, err
	}
	base, err := b.combine(ctx, bases.Commits)
	if err != nil {
		return state.State{}, err
	}
	m := merger{
		lake: b.lake, batch: b.batch, base: base, source: b.lake.StateOf(next),
		sourceCommits: commitsSince(bases, next), targetCommits: commitsSince(bases, before...),
		settings: b.settings,
	}
	in, result, err := m.decide(ctx, combined, combined.Get)
	if err != nil {
		return state.State{}, err
	}
	for _, c := range result.Conflicts {
		for _, key := range c.Keys {
			result.Entries[key] = conflict.Merged{Entry: conflict.Undecided()}
		}
	}
	var changes []state.Change
	for key, merged := range result.Entries {
		changes = append(changes, state.Change{Key: key, Before: in.Entries[key].Target, After: merged.Entry})
	}
	return combined.Apply(ctx, b.scratch, changes)
}
