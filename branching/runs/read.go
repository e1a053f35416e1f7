package runs

import (
	"context"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// read returns a run as it stands at now: if its lease has run out, it is failed.
func read(ctx context.Context, from store.Reader, id string, now time.Time) (*run, error) {
	if err := access.Of(ctx).Enter(); err != nil {
		return nil, err
	}
	missing := fault.NoSuchRun.Errorf("no run has the id %.100q", id)
	if checkID("id", id) != nil {
		return nil, missing
	}
	row, err := from.Run(ctx, strings.ToLower(id))
	if err != nil {
		return nil, err
	}
	if row == nil {
		return nil, missing
	}
	r, err := fromRow(row)
	if err != nil {
		return nil, err
	}
	if !r.visibleTo(access.Of(ctx)) {
		return nil, missing
	}
	r.expireLease(now)
	return r, nil
}

// lakeReader is the store, or a transaction.
type lakeReader interface {
	history.Reader
	RefByID(ctx context.Context, id int64) (*store.Ref, error)
}

// refresh updates the branch names and the head of a run that is not committed.
func (r *run) refresh(ctx context.Context, refs lakeReader) error {
	if r.State == spec.RunCommitted {
		return nil
	}
	branch, err := refs.RefByID(ctx, r.branchID)
	if err != nil {
		return err
	}
	r.BranchDeleted = branch == nil
	if branch != nil {
		r.Branch, r.Hash = string(branch.Name), ref.Hash(branch.HeadHash).String()
	}
	if r.State == spec.RunFailed && r.EndHash == "" {
		if r.EndHash, err = r.headAtEnd(ctx, refs, branch); err != nil {
			return err
		}
	}
	target, err := refs.RefByID(ctx, r.targetID)
	if err != nil {
		return err
	}
	r.targetDeleted = target == nil
	if target != nil {
		r.Target = string(target.Name)
	}
	return nil
}

// headAtEnd finds where the branch was when the lease ran out. Its command may have written on since.
func (r *run) headAtEnd(ctx context.Context, commits history.Reader, branch *store.Ref) (string, error) {
	if branch == nil {
		return r.Hash, nil
	}
	head, err := commits.Commit(ctx, branch.HeadID)
	if err != nil {
		return "", err
	}
	isLate := func(c *store.Commit) (bool, error) { return c.CommitDate.After(*r.EndedAt) && c.ParentID != 0, nil }
	if late, _ := isLate(head); !late {
		return r.Hash, nil
	}
	firstLate, err := history.OldestWhile(ctx, commits, head, isLate)
	if err != nil {
		return "", err
	}
	last, err := commits.Commit(ctx, firstLate.ParentID)
	if err != nil {
		return "", err
	}
	return last.Hash.String(), nil
}

// current reads a run outside a transaction.
func (rs *Runs) current(ctx context.Context, id string) (*run, error) {
	r, err := read(ctx, rs.lake.Store().Reader, id, rs.now())
	if err != nil {
		return nil, err
	}
	return rs.refreshed(ctx, r)
}

// refreshed is refresh outside a transaction, where a commit may have deleted the branch since the run was read.
func (rs *Runs) refreshed(ctx context.Context, r *run) (*run, error) {
	if err := r.refresh(ctx, rs.lake.Store()); err != nil || !r.BranchDeleted {
		return r, err
	}
	again, err := read(ctx, rs.lake.Store().Reader, r.ID, rs.now())
	if err != nil {
		return nil, err
	}
	return again, again.refresh(ctx, rs.lake.Store())
}
