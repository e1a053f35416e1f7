package branching

import (
	"context"

	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// change is a transition as a person thinks of it, where a rename is one event.
type change struct {
	spec.Change
	// before and after may be nil. After a rename they are the same object's, under two names.
	before, after *entry.Entry
}

// changesAt returns what a transition between two states amounts to. A rename is told at its new name.
func changesAt(ctx context.Context, from, to State, t transition) ([]change, error) {
	if entry.SameContent(t.before, t.after) {
		return nil, nil
	}
	told := func(what string, before, after *entry.Entry) change {
		c := change{Change: spec.Change{Identifier: t.key.Identifier(), Change: what}, before: before, after: after}
		if after != nil {
			c.Kind = after.Kind
		} else {
			c.Kind = before.Kind
		}
		return c
	}
	if t.before != nil && t.after != nil && t.before.UUID == t.after.UUID {
		return []change{told(spec.ChangeChanged, t.before, t.after)}, nil
	}
	left, err := otherName(ctx, from, to, t.key, t.before)
	if err != nil {
		return nil, err
	}
	arrived, err := otherName(ctx, to, from, t.key, t.after)
	if err != nil {
		return nil, err
	}
	deleted := t.before != nil && left.Entry == nil
	if deleted && t.after != nil && arrived.Entry == nil && t.before.Kind == t.after.Kind {
		return []change{told(spec.ChangeChanged, t.before, t.after)}, nil
	}
	var changes []change
	if deleted {
		changes = append(changes, told(spec.ChangeDeleted, t.before, nil))
	}
	if arrived.Entry != nil {
		renamed := told(spec.ChangeRenamed, arrived.Entry, t.after)
		renamed.RenamedFrom = new(arrived.Key.Identifier())
		return append(changes, renamed), nil
	}
	if t.after != nil {
		changes = append(changes, told(spec.ChangeAdded, nil, t.after))
	}
	return changes, nil
}

// otherName returns what e, which is at key in here, is in there, if each has it under just one name.
func otherName(ctx context.Context, here, there State, key entry.Key, e *entry.Entry) (item entry.Item, err error) {
	if uuidOf(e) == "" {
		return item, nil
	}
	others, err := there.keysOf(ctx, e.UUID)
	if err != nil || len(others) != 1 || others[0] == key {
		return item, err
	}
	if own, err := here.keysOf(ctx, e.UUID); err != nil || len(own) != 1 {
		return item, err
	}
	item.Key = others[0]
	item.Entry, err = there.Get(ctx, item.Key)
	return item, err
}
