package branching

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/tableio"
)

// baseBuilder turns several merge bases, which crosswise merges leave, into one
// state by merging them with each other. Its trees and files stay in memory.
// A merge only compares with its base, so nothing that it stores refers to them.
type baseBuilder struct {
	lake    *Lake
	scratch *tree.Overlay
	files   *tableio.Batch
	built   map[string]State
}

func (l *Lake) newBaseBuilder() *baseBuilder {
	return &baseBuilder{lake: l, scratch: tree.NewScratch(l.store), files: l.files.NewBatch(), built: map[string]State{}}
}

func (b *baseBuilder) combine(ctx context.Context, bases []*store.Commit) (State, error) {
	if err := b.lake.checkNoneCollected(ctx, bases...); err != nil {
		return State{}, fmt.Errorf("the two sides cannot be compared with their merge base: %w", err)
	}
	state, name := b.lake.stateOf(bases[0]), fmt.Sprint(bases[0].ID)
	for i, next := range bases[1:] {
		name += fmt.Sprint(" ", next.ID)
		if _, done := b.built[name]; !done {
			merged, err := b.mergeNext(ctx, state, bases[:i+1], next)
			if err != nil {
				return State{}, err
			}
			b.built[name] = merged
		}
		state = b.built[name]
	}
	return state, nil
}

// mergeNext merges one more base into the state that stands for those before it.
func (b *baseBuilder) mergeNext(ctx context.Context, state State, before []*store.Commit, next *store.Commit) (State, error) {
	parted, err := findFork(ctx, b.lake.store, next, before...)
	if err != nil {
		return State{}, err
	}
	base, err := b.combine(ctx, parted.bases)
	if err != nil {
		return State{}, err
	}
	m := merger{
		lake: b.lake, files: b.files, base: base, source: b.lake.stateOf(next), trails: trailsSince(parted, next, before...),
		strategy: conflict.Strategy{ByPartition: true, UnionAppends: true, ForBase: true},
	}
	in, result, err := m.decide(ctx, state, state.Get)
	if err != nil {
		return State{}, err
	}
	for _, c := range result.Conflicts {
		for _, key := range c.Keys {
			result.Entries[key] = conflict.Merged{Entry: conflict.Undecided()}
		}
	}
	var transitions []transition
	for key, merged := range result.Entries {
		transitions = append(transitions, transition{key, in.Entries[key].Target, merged.Entry})
	}
	return state.with(ctx, b.scratch, transitions)
}
