package runs

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// refresh gives a run that is not committed the present names of its branches, and its branch's head.
func (r *run) refresh(ctx context.Context, refs store.Reader) error {
	if r.State == spec.RunCommitted {
		return nil
	}
	branch, err := refs.RefByID(ctx, r.branchID)
	if err != nil {
		return err
	}
	if r.BranchDeleted = branch == nil; branch != nil {
		r.Branch, r.Hash = string(branch.Name), ref.Hash(branch.HeadHash).String()
	}
	target, err := refs.RefByID(ctx, r.targetID)
	if r.targetDeleted = target == nil; target != nil {
		r.Target = string(target.Name)
	}
	return err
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

// Run returns the run with that id.
func (rs *Runs) Run(ctx context.Context, id string) (spec.Run, error) {
	r, err := rs.current(ctx, id)
	if err != nil {
		return spec.Run{}, err
	}
	return show(ctx, r.Run), nil
}

// List returns runs, newest first.
func (rs *Runs) List(ctx context.Context, filter spec.RunFilter, page spec.Page) (list spec.RunList, err error) {
	if !slices.Contains([]string{"", spec.StateAll, spec.RunOpen, spec.RunCommitted, spec.RunFailed}, filter.State) {
		return list, fault.BadRequest.Errorf("state is open, committed, failed or all, not %.40q", filter.State)
	}
	rights := access.Of(ctx)
	if err := rights.Enter(); err != nil {
		return list, err
	}
	passes := func(want, have string) bool { return want == "" || want == have }
	list.Runs, list.NextPageToken, err = branching.Paged(page, func(after string, limit int) ([]store.Run, error) {
		openedAt, id := int64(math.MaxInt64), ""
		if _, err := fmt.Sscan(after, &openedAt, &id); err != nil && after != "" || checkID("id", id) != nil {
			return nil, branching.ErrBadPageToken
		}
		return rs.lake.Store().Runs(ctx, openedAt, id, limit)
	}, func(row *store.Run) (position string, shown spec.Run, keep bool, err error) {
		position = fmt.Sprint(row.OpenedAt, " ", row.ID)
		if !passes(filter.JobID, row.JobID) || !passes(filter.ProjectID, row.ProjectID) {
			return position, shown, false, nil
		}
		r, err := fromRow(row)
		if err == nil && !r.seenBy(rights) {
			return position, shown, false, nil
		}
		if err == nil {
			r.lapse(rs.now())
			r, err = rs.refreshed(ctx, r)
		}
		if err != nil {
			return position, shown, false, err
		}
		r.Outcome = nil
		keep = (filter.State == spec.StateAll || passes(filter.State, r.State)) &&
			passes(ref.Name(filter.Target).Key(), ref.Name(r.Target).Key())
		return position, show(ctx, r.Run), keep, nil
	})
	return list, err
}
