package runs

import (
	"context"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/access"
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

// refresh updates the branch names and the head of a run that is not committed.
func (r *run) refresh(ctx context.Context, refs store.Reader) error {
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
	if err := r.refresh(ctx, rs.lake.Store().Reader); err != nil || !r.BranchDeleted {
		return r, err
	}
	again, err := read(ctx, rs.lake.Store().Reader, r.ID, rs.now())
	if err != nil {
		return nil, err
	}
	return again, again.refresh(ctx, rs.lake.Store().Reader)
}
