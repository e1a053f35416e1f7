package branching

import (
	"cmp"
	"context"
	"time"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func publicBranch(r *store.Ref) spec.Branch {
	b := spec.Branch{
		Name: string(r.Name), Hash: hexHash(r), Owner: r.Owner, State: r.State, Protected: r.Rules != "",
		CreatedAt: time.UnixMicro(r.CreatedAt).UTC(), LastWriteAt: time.UnixMicro(r.LastWriteAt).UTC(),
	}
	if !r.Name.IsMain() {
		b.Upstream = string(upstreamOf(r))
	}
	return b
}

// upstreamOf falls back on main for a branch made from a tag or a hash, or whose upstream was deleted.
func upstreamOf(branch *store.Ref) ref.Name { return cmp.Or(branch.Upstream, ref.Main) }

// CreateBranch opens a branch. Unless it is schema-only, that writes one row.
func (l *Lake) CreateBranch(ctx context.Context, request spec.CreateBranchRequest) (Created[spec.Branch], error) {
	return Once(ctx, l, func(record Recorder[Created[spec.Branch]]) (created Created[spec.Branch], err error) {
		name, err := ref.ParseName(request.Name)
		if err != nil {
			return created, err
		}
		from, err := l.resolveText(ctx, request.From)
		if err != nil {
			return created, err
		}
		var emptied []transition
		if request.SchemaOnly {
			// Emptying writes a file for each table, which a name that is taken should not cost.
			existing, err := claimName(ctx, l.store, store.Branch, name, request.IfNotExists)
			if err == nil && existing == nil {
				emptied, err = l.emptyAllTables(ctx, l.stateOf(from.commit))
			}
			if err != nil {
				return created, err
			}
		}
		err = l.store.Write(ctx, func(tx *store.Tx) error {
			branch, err := claimName(ctx, tx, store.Branch, name, request.IfNotExists)
			if err != nil {
				return err
			}
			if created.Existed = branch != nil; !created.Existed {
				if branch, err = l.addBranch(ctx, tx, name, from, emptied); err != nil {
					return err
				}
			}
			head, err := tx.Commit(ctx, branch.HeadID)
			if err != nil {
				return err
			}
			created.Ref = publicBranch(branch)
			created.Ref.Storage = &spec.BranchCost{PinnedBytes: head.DataBytes}
			return record(tx, created)
		})
		return created, err
	})
}

func (l *Lake) addBranch(ctx context.Context, tx *store.Tx, name ref.Name, from resolved, emptied []transition) (*store.Ref, error) {
	head := from.commit
	if len(emptied) > 0 {
		var err error
		draft := &Draft{head: head, Message: "Empty every table for the schema-only branch " + string(name)}
		if head, err = l.commit(ctx, tx, draft, head, emptied); err != nil {
			return nil, err
		}
	}
	return l.putBranch(ctx, tx, name, head, from.named)
}

func (l *Lake) putBranch(ctx context.Context, tx *store.Tx, name ref.Name, head *store.Commit, from *store.Ref) (*store.Ref, error) {
	branch := newRef(store.Branch, name, head, Owner(ctx), l.now())
	if from != nil && from.Kind == store.Branch {
		branch.UpstreamID, branch.Upstream = from.ID, from.Name
	}
	return tx.PutRef(branch)
}

// Fork opens a branch at the head of another, as part of a transaction.
func (l *Lake) Fork(ctx context.Context, tx *store.Tx, name ref.Name, from *store.Ref) (*store.Ref, error) {
	if _, err := claimName(ctx, tx, store.Branch, name, false); err != nil {
		return nil, err
	}
	head, err := tx.Commit(ctx, from.HeadID)
	if err != nil {
		return nil, err
	}
	return l.putBranch(ctx, tx, name, head, from)
}

// FindBranch returns the row of a branch that must exist.
func FindBranch(ctx context.Context, refs RefReader, name string) (*store.Ref, error) {
	return findRef(ctx, refs, store.Branch, name, "")
}

// Branch returns the branch of that name.
func (l *Lake) Branch(ctx context.Context, name string) (spec.Branch, error) {
	r, err := FindBranch(ctx, l.store, name)
	if err != nil {
		return spec.Branch{}, err
	}
	return publicBranch(r), nil
}

// Branches lists branches in order of name.
func (l *Lake) Branches(ctx context.Context, filter spec.RefFilter, page spec.Page) (list spec.BranchList, err error) {
	switch filter.State = cmp.Or(filter.State, spec.StateActive); filter.State {
	case spec.StateActive, spec.StateArchived, spec.StateAll:
	default:
		return list, fault.BadRequest.Errorf("state is active, archived or all, not %.40q", filter.State)
	}
	list.Branches, list.NextPageToken, err = listRefs(ctx, l, store.Branch, filter, page, publicBranch)
	return list, err
}

// UpdateBranch renames a branch. The branches that came from it keep it as their upstream.
func (l *Lake) UpdateBranch(ctx context.Context, name string, request spec.UpdateBranchRequest) (spec.Branch, error) {
	return Transact(ctx, l, func(tx *store.Tx) (updated spec.Branch, err error) {
		branch, err := findRef(ctx, tx, store.Branch, name, request.ExpectedHash)
		if err != nil {
			return updated, err
		}
		if request.Name != nil && *request.Name != string(branch.Name) {
			if branch, err = l.rename(ctx, tx, branch, *request.Name); err != nil {
				return updated, err
			}
		}
		return publicBranch(branch), nil
	})
}

func (l *Lake) rename(ctx context.Context, tx *store.Tx, branch *store.Ref, to string) (*store.Ref, error) {
	name, err := ref.ParseName(to)
	if err != nil {
		return nil, err
	}
	if err := l.removeName(ctx, tx, branch); err != nil {
		return nil, err
	}
	if _, err := claimName(ctx, tx, store.Branch, name, false); err != nil {
		return nil, err
	}
	renamed := *branch
	renamed.Name = name
	return tx.PutRef(renamed)
}

// DeleteBranch removes the pointer alone. Its commits stay readable by hash.
func (l *Lake) DeleteBranch(ctx context.Context, name, expectedHash string) error {
	return l.deleteRef(ctx, store.Branch, name, expectedHash)
}
