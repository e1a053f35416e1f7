package diff

import (
	"cmp"
	"context"

	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// Change is a change to one namespace, table, view or function. Unlike in a state.Change, a rename is one event.
type Change struct {
	spec.Change
	// Before and After may be nil. After a rename they belong to the same object, under two names.
	Before, After *entry.Entry
}

// ChangesAt returns what a change to one key between two states amounts to. A rename appears at its new name.
func ChangesAt(ctx context.Context, from, to state.State, at state.Change) ([]Change, error) {
	before, after := at.Before, at.After
	if entry.SameContent(before, after) {
		return nil, nil
	}
	change := func(what string, before, after *entry.Entry) Change {
		public := spec.Change{Kind: cmp.Or(after, before).Kind, Identifier: at.Key.Identifier(), Change: what}
		return Change{public, before, after}
	}
	if before != nil && after != nil && before.UUID == after.UUID {
		return []Change{change(spec.ChangeChanged, before, after)}, nil
	}
	renamedTo, err := from.RenamedIn(ctx, to, entry.Item{Key: at.Key, Entry: before})
	if err != nil {
		return nil, err
	}
	renamedFrom, err := to.RenamedIn(ctx, from, entry.Item{Key: at.Key, Entry: after})
	if err != nil {
		return nil, err
	}
	deleted := before != nil && renamedTo.Entry == nil
	if deleted && after != nil && renamedFrom.Entry == nil && before.Kind == after.Kind {
		return []Change{change(spec.ChangeChanged, before, after)}, nil
	}
	var changes []Change
	if deleted {
		changes = append(changes, change(spec.ChangeDeleted, before, nil))
	}
	if renamedFrom.Entry != nil {
		renamed := change(spec.ChangeRenamed, renamedFrom.Entry, after)
		renamed.RenamedFrom = new(renamedFrom.Key.Identifier())
		return append(changes, renamed), nil
	}
	if after != nil {
		changes = append(changes, change(spec.ChangeAdded, nil, after))
	}
	return changes, nil
}
