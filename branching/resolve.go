package branching

import (
	"context"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

// resolved is a ref at one moment.
type resolved struct {
	ref ref.Ref
	// named is the branch or tag that the ref starts from, or nil for a bare hash.
	named  *store.Ref
	commit *store.Commit
}

// At returns the lake as r has it now, without what the caller may not read.
func (l *Lake) At(ctx context.Context, r ref.Ref) (State, error) {
	found, err := l.resolve(ctx, r)
	if err == nil {
		err = l.checkReadable(ctx, found)
	}
	if err != nil {
		return State{}, err
	}
	return l.stateFor(ctx, found.commit), nil
}

// resolveText resolves a ref as a request writes it, where none means main.
func (l *Lake) resolveText(ctx context.Context, text string) (resolved, error) {
	if text == "" {
		return l.resolve(ctx, ref.Ref{Name: ref.Main})
	}
	r, err := ref.Parse(text)
	if err != nil {
		return resolved{}, err
	}
	return l.resolve(ctx, r)
}

// resolveField resolves a ref that a request must give.
func (l *Lake) resolveField(ctx context.Context, field, text string) (resolved, error) {
	if text == "" {
		return resolved{}, fault.BadRequest.Errorf("%q is missing: it takes a branch, a tag or another ref", field)
	}
	return l.resolveText(ctx, text)
}

func (l *Lake) resolve(ctx context.Context, r ref.Ref) (found resolved, err error) {
	if err := access.Of(ctx).Enter(); err != nil {
		return found, err
	}
	found.ref = r
	if r.Name != "" {
		if found.named, err = l.store.Ref(ctx, r.Name); err != nil {
			return found, err
		}
		if found.named == nil {
			return found, noSuchName(r)
		}
		found.ref.Name = found.named.Name
		found.commit, err = l.store.Commit(ctx, found.named.HeadID)
	}
	if err == nil && r.Hash != "" {
		found.commit, err = l.commitByHash(ctx, r, found.commit)
	}
	for _, step := range r.Steps {
		if err != nil {
			break
		}
		if found.commit, err = l.stepBack(ctx, found.commit, step); err == nil && found.commit == nil {
			err = fault.NoSuchRef.Errorf("%q leads to before the first commit", r)
		}
	}
	return found, err
}

func noSuchName(r ref.Ref) error {
	if _, err := ref.ParseHashPrefix(string(r.Name)); err == nil {
		return fault.NoSuchRef.Errorf("no branch or tag is named %q; a commit is written @%s", r.Name, r.Name)
	}
	return fault.NoSuchRef.Errorf("no branch or tag is named %q", r.Name)
}

// commitByHash finds r's commit, among head's ancestors if there is a head.
func (l *Lake) commitByHash(ctx context.Context, r ref.Ref, head *store.Commit) (*store.Commit, error) {
	ids, err := l.store.CommitIDs(ctx, r.Hash)
	if err != nil {
		return nil, err
	}
	var match *store.Commit
	for _, id := range ids {
		c, err := l.store.Commit(ctx, id)
		if err != nil {
			return nil, err
		}
		if head != nil {
			parted, err := findFork(ctx, l.store, c, head)
			if err != nil {
				return nil, err
			}
			if !parted.only(c) {
				continue
			}
		}
		if match != nil {
			return nil, fault.BadRequest.Errorf("more than one commit begins with %s: give more digits", r.Hash)
		}
		match = c
	}
	switch {
	case match != nil:
		return match, nil
	case len(ids) > 0:
		return nil, fault.NoSuchRef.Errorf("commit %s is not in the history of %q; write @%s to reach it anyway", r.Hash, r.Name, r.Hash)
	}
	return nil, fault.NoSuchRef.Errorf("no commit begins with %s", r.Hash)
}

// stepBack returns nil if the step leads past the root.
func (l *Lake) stepBack(ctx context.Context, c *store.Commit, step ref.Step) (*store.Commit, error) {
	if !step.Before.IsZero() {
		return l.lastAtOrBefore(ctx, c, step.Before)
	}
	if step.Back > c.Depth {
		return nil, nil
	}
	return l.store.AtDepth(ctx, c, c.Depth-step.Back)
}

// lastAtOrBefore follows first parents, and returns nil if even the root is later.
func (l *Lake) lastAtOrBefore(ctx context.Context, c *store.Commit, limit time.Time) (*store.Commit, error) {
	c, err := l.store.AtOrBefore(ctx, c, limit)
	if err != nil || c.CommitDate.After(limit) {
		return nil, err
	}
	return c, nil
}
