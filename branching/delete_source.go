package branching

import (
	"context"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

// DeleteSource makes a merge delete its source in the same transaction. The source must be a branch that holds
// nothing but what is merged.
func (l *Lake) DeleteSource(ctx context.Context, d *Draft, source Resolved) error {
	branch := source.Named
	if branch == nil || branch.Kind != store.Branch {
		return fault.BadRequest.Errorf("delete-source needs a branch as the source, not %q", source.Ref)
	}
	if err := canManage(ctx, "delete", branch); err != nil {
		return err
	}
	if err := checkRemovable(branch); err != nil {
		return err
	}
	if branch.ID == d.Branch.ID {
		return fault.BadRequest.Errorf("delete-source would delete the target: %s is both", d.Branch.Name)
	}
	if branch.HeadID != source.Commit.ID {
		return fault.HeadMoved.Errorf("%s has commits after %s, which delete-source would lose; nothing was changed",
			branch.Name, source.Commit.Hash.Short())
	}
	d.InTx(func(tx *store.Tx) error {
		now, err := tx.Ref(ctx, branch.Name)
		if err != nil {
			return err
		}
		if now == nil || now.ID != branch.ID {
			return errStale
		}
		if now.HeadID != source.Commit.ID {
			return fault.HeadMoved.Errorf(
				"%s was written to during the merge, and delete-source would lose that; nothing was changed", now.Name)
		}
		return l.deleteName(ctx, tx, now)
	})
	return nil
}

// CheckNoOpenRun refuses a branch that an open run works on, or will merge into.
func (l *Lake) CheckNoOpenRun(ctx context.Context, branch *store.Ref) error {
	return l.checkNoOpenRun(ctx, l.store.Reader, branch)
}
