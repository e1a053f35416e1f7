package branching

import (
	"context"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Created is a branch or tag that was asked for. Existed is set if it was there already.
type Created[T any] struct {
	Ref     T
	Existed bool
}

func newRef(kind store.RefKind, name ref.Name, head *store.Commit, owner string, at time.Time) store.Ref {
	return store.Ref{
		Name: name, Kind: kind, HeadID: head.ID, HeadHash: head.Hash[:],
		Owner: owner, State: spec.StateActive, CreatedAt: at.UnixMicro(), LastWriteAt: at.UnixMicro(),
	}
}

// refReader is the store, or a transaction of it.
type refReader interface {
	Ref(ctx context.Context, name ref.Name) (*store.Ref, error)
}

// findRef returns the ref of that kind and name, which must have the expected hash if one is given.
func findRef(ctx context.Context, refs refReader, kind store.RefKind, name, expectedHash string) (*store.Ref, error) {
	parsed, err := ref.ParseName(name)
	if err != nil {
		return nil, err
	}
	expected, err := parseExpectation(expectedHash)
	if err != nil {
		return nil, err
	}
	r, err := refs.Ref(ctx, parsed)
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		return nil, fault.NoSuchRef.Errorf("no %s is named %q", kind, name)
	case r.Kind != kind:
		return nil, fault.NoSuchRef.Errorf("no %s is named %q: that is a %s", kind, name, r.Kind)
	}
	return r, expected.check(r)
}

// claimName returns nil if the name is free, and the ref that has it if that is welcome.
func claimName(ctx context.Context, refs refReader, kind store.RefKind, name ref.Name, ifNotExists bool) (*store.Ref, error) {
	r, err := refs.Ref(ctx, name)
	if r == nil || ifNotExists && r.Kind == kind {
		return r, err
	}
	return nil, fault.AlreadyExists.Errorf("a %s named %q already exists", r.Kind, r.Name)
}

func (l *Lake) deleteRef(ctx context.Context, kind store.RefKind, name, expectedHash string) error {
	_, err := transact(ctx, l, func(tx *store.Tx) (none struct{}, err error) {
		r, err := findRef(ctx, tx, kind, name, expectedHash)
		if err != nil {
			return none, err
		}
		if r.Name.IsMain() {
			return none, errMainStays
		}
		tx.DeleteRef(r)
		return none, nil
	})
	return err
}

var errMainStays = fault.BadRequest.Errorf("main cannot be renamed or deleted")

// listRefs returns one page of the refs that pass the filter, each in its public form.
func listRefs[T any](ctx context.Context, l *Lake, kind store.RefKind, filter spec.RefFilter, page spec.Page, public func(*store.Ref) T) ([]T, string, error) {
	position, err := parseToken(page.Token)
	if err != nil {
		return nil, "", err
	}
	size, part, listed := pageSize(page, defaultListSize), ref.Name(filter.Name).Key(), []T{}
	// A filter may pass few rows, so those are read in larger runs.
	run := size + 1
	if filter.Name != "" || filter.Owner != "" || filter.State == spec.StateArchived {
		run = max(run, defaultListSize)
	}
	for {
		refs, err := l.store.Refs(ctx, kind, ref.Name(position.After), run)
		if err != nil {
			return nil, "", err
		}
		for _, r := range refs {
			if strings.Contains(r.Name.Key(), part) && (filter.Owner == "" || filter.Owner == r.Owner) &&
				(filter.State == spec.StateAll || filter.State == r.State) {
				if len(listed) == size {
					return listed, position.token(), nil
				}
				listed = append(listed, public(&r))
			}
			position.After = string(r.Name)
		}
		if len(refs) < run {
			return listed, "", nil
		}
	}
}

func hexHash(r *store.Ref) string { return ref.Hash(r.HeadHash).String() }
