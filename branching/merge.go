package branching

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/statement"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Merge merges any ref into a branch, as one commit with two parents, or changes nothing.
func (l *Lake) Merge(ctx context.Context, branch string, request spec.MergeRequest) (*spec.Outcome, error) {
	return l.MergeWith(ctx, branch, request, nil)
}

// Rider joins a merge. It sees each attempt once that is prepared, may refuse
// it, and returns work for the merge's own transaction. Source may be nil.
type Rider func(source, target *store.Ref, outcome *spec.Outcome) (func(*store.Tx) error, error)

// MergeWith is Merge with a rider, which may be nil.
func (l *Lake) MergeWith(ctx context.Context, branch string, request spec.MergeRequest, rider Rider) (*spec.Outcome, error) {
	return l.change(ctx, branch, request.CommitOptions, func(d *Draft, outcome *spec.Outcome) error {
		source, err := l.resolveField(ctx, "source", request.Source)
		if err != nil {
			return err
		}
		if request.DeleteSource {
			deletion, err := l.deleteWhenMerged(ctx, source, d.branch)
			// The deletion checks this too, but a dry run never gets there. A rider ends its run first.
			if err == nil && rider == nil {
				err = l.checkNoOpenRun(ctx, l.store, source.named)
			}
			if err != nil {
				return err
			}
			d.also = append(d.also, deletion)
		}
		d.Message = fmt.Sprintf("Merge %s into %s", source.ref, d.branch.Name)
		if err := l.mergeInto(ctx, d, outcome, source, request.MergeOptions, merging); err != nil || rider == nil {
			return err
		}
		work, err := rider(source.named, d.branch, outcome)
		d.also = slices.Insert(d.also, 0, work)
		return err
	})
}

// FastForward brings the changes of a branch's upstream, or of another ref, into
// it. Where both wrote to a table, the branch's files are replayed on top of the upstream's snapshots.
func (l *Lake) FastForward(ctx context.Context, branch string, request spec.FastForwardRequest) (*spec.Outcome, error) {
	return l.change(ctx, branch, request.CommitOptions, func(d *Draft, outcome *spec.Outcome) error {
		if request.From == "" && d.branch.Name.IsMain() {
			return fault.BadRequest.Errorf("main has no upstream: name the ref to bring in with from")
		}
		source, err := l.resolveText(ctx, cmp.Or(request.From, string(upstreamOf(d.branch))))
		if err != nil {
			return err
		}
		d.Message = fmt.Sprintf("Fast-forward %s to the latest of %s", d.branch.Name, source.ref)
		return l.mergeInto(ctx, d, outcome, source, request.MergeOptions, fastForwarding)
	})
}

// Execute carries out a statement.
func (l *Lake) Execute(ctx context.Context, request spec.StatementRequest) (*spec.Outcome, error) {
	merge, err := statement.Parse(request.Statement)
	if err != nil {
		return nil, err
	}
	return l.Merge(ctx, merge.Target, merge.Request)
}

// change is Write for the calls that answer with an outcome.
func (l *Lake) change(ctx context.Context, branch string, options spec.CommitOptions, prepare func(*Draft, *spec.Outcome) error) (*spec.Outcome, error) {
	target, err := ref.Parse(branch)
	if err != nil {
		return nil, err
	}
	outcome, err := Write(ctx, l, target, options, func(d *Draft) (*spec.Outcome, error) {
		outcome := &spec.Outcome{Status: spec.StatusUpToDate, DryRun: options.DryRun, Changes: []spec.Change{}, Warnings: []spec.Warning{}}
		d.outcome = outcome
		d.landed = func(head *store.Commit) { outcome.Hash = head.Hash.String() }
		err := prepare(d, outcome)
		if d.merge != nil || len(d.transitions()) > 0 {
			outcome.Status = spec.StatusApplied
		}
		return outcome, err
	})
	if err != nil {
		return nil, err
	}
	return ShowOutcome(access.Of(ctx), outcome), nil
}

func (l *Lake) mergeInto(ctx context.Context, d *Draft, outcome *spec.Outcome, source resolved, options spec.MergeOptions, mode mergeMode) error {
	if err := d.licenseMerge(ctx, source); err != nil {
		return err
	}
	strategy, err := conflict.NewStrategy(options.Granularity, options.OnConflict)
	if err != nil {
		return err
	}
	resolutions, err := conflict.NewResolutions(options.Resolutions)
	if err != nil {
		return err
	}
	parted, err := findFork(ctx, l.store, source.commit, d.head)
	if err != nil {
		return err
	}
	d.source, outcome.Base = source.commit, parted.bases[0].Hash.String()
	if parted.only(source.commit) {
		return nil
	}
	if err := l.checkReadable(ctx, source); err != nil {
		return err
	}
	bases := l.newBaseBuilder()
	base, err := bases.combine(ctx, parted.bases)
	if err != nil {
		return err
	}
	// Without this, two branches could go on merging each other's empty merge commits forever.
	if base.tree.Root.Hash == source.commit.Tree.Hash && len(options.Resolutions) == 0 {
		return nil
	}
	d.Batch, d.merge = bases.files.NewBatch(), &mergeParent{source.commit, parted}
	m := merger{
		lake: l, files: d.Batch, mode: mode, strategy: strategy, resolutions: resolutions,
		base: base, source: l.stateOf(source.commit), forkGeneration: parted.bases[0].Generation,
	}
	return m.mergeDraft(ctx, d, outcome, fmt.Sprintf("merge %s into %s", source.ref, d.branch.Name), party{source.ref.String(), source.commit})
}

// deleteWhenMerged returns the work of deleting the source, which must hold nothing but what is merged.
func (l *Lake) deleteWhenMerged(ctx context.Context, source resolved, target *store.Ref) (func(*store.Tx) error, error) {
	switch {
	case source.named == nil || source.named.Kind != store.Branch:
		return nil, fault.BadRequest.Errorf("delete-source needs a branch as the source, not %q", source.ref)
	case mayManage(ctx, "delete", source.named) != nil:
		return nil, mayManage(ctx, "delete", source.named)
	case checkRemovable(source.named) != nil:
		return nil, checkRemovable(source.named)
	case source.named.ID == target.ID:
		return nil, fault.BadRequest.Errorf("delete-source would delete the target: %s is both", target.Name)
	case source.named.HeadID != source.commit.ID:
		return nil, fault.HeadMoved.Errorf("%s has commits after %s, which delete-source would lose; nothing was changed", source.named.Name, source.commit.Hash.Short())
	}
	return func(tx *store.Tx) error {
		branch, err := tx.Ref(ctx, source.named.Name)
		if err != nil {
			return err
		}
		if branch == nil || branch.ID != source.named.ID {
			return errStale
		}
		if branch.HeadID != source.commit.ID {
			return fault.HeadMoved.Errorf("%s was written to during the merge, and delete-source would lose that; nothing was changed", branch.Name)
		}
		return l.deleteName(ctx, tx, branch)
	}, nil
}
