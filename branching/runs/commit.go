package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// errOvertaken says that the run, or a name that it goes by, changed during its commit.
var errOvertaken = fault.HeadMoved.Errorf("the run kept changing during its commit, and nothing was merged")

// Commit merges a run into its target. A conflict, a broken rule or, if the run is
// strict, a failed check fails the run. Committing a committed run changes nothing.
func (rs *Runs) Commit(ctx context.Context, id string, request spec.CommitRunRequest) (spec.Run, error) {
	if request.DryRun {
		ctx = branching.WithoutKey(ctx)
	}
	return branching.Idempotent(ctx, rs.lake, func(record branching.Recorder[spec.Run]) (spec.Run, error) {
		ctx := branching.WithoutKey(ctx)
		const attempts = 5
		var tried *run
		var refusal error
		// Whatever stopped a merge, another call may have ended the run meanwhile, so its state is read again first.
		for attempt := 1; ; attempt++ {
			r, err := rs.current(ctx, id)
			switch {
			case err != nil:
				return spec.Run{}, cmp.Or(refusal, err)
			case r.mayChange(ctx) != nil:
				return spec.Run{}, r.mayChange(ctx)
			case r.State == spec.RunCommitted:
				return show(ctx, r.Run), nil
			case r.State == spec.RunFailed:
				return spec.Run{}, r.wrongState(ctx, "commit")
			case r.lost() != "":
				return rs.failFor(ctx, id, fault.NoSuchRef.Errorf("cannot commit the run %s: %s", r.ID, r.lost()), request.DryRun)
			case refusal != nil && !overtaken(tried, r, refusal):
				return rs.failFor(ctx, id, refusal, request.DryRun)
			case attempt > attempts:
				return spec.Run{}, errOvertaken
			}
			committed, err := rs.merge(ctx, r, request, record)
			if err == nil {
				return committed, nil
			}
			tried, refusal = r, err
		}
	})
}

// overtaken reports whether a refusal may come of a change to the run or to its names, and so says nothing of its work.
func overtaken(tried, now *run, refusal error) bool {
	return errors.Is(refusal, errOvertaken) || errors.Is(refusal, fault.NoSuchRef) || tried.Target != now.Target ||
		tried.Branch != now.Branch
}

func (rs *Runs) merge(
	ctx context.Context, r *run, request spec.CommitRunRequest, record branching.Recorder[spec.Run],
) (spec.Run, error) {
	merging := spec.MergeRequest{
		Source: r.Branch, DeleteSource: true, MergeOptions: request.MergeOptions, CommitOptions: request.CommitOptions,
	}
	merging.Properties = map[string]string{}
	maps.Copy(merging.Properties, request.Properties)
	for key, value := range map[string]string{
		"run-id": r.ID, "job-id": r.JobID, "project-id": r.ProjectID, "user": r.User,
	} {
		if value != "" {
			merging.Properties[key] = value
		}
	}

	result := r.Run
	// These describe the merge's latest attempt.
	var source, target *store.Ref
	var attempt *spec.Outcome
	var mergeWarnings []spec.Warning
	readChecks := func(from store.Reader) error {
		warnings, err := r.failedChecks(ctx, from, source.HeadID)
		attempt.Warnings = append(slices.Clip(mergeWarnings), warnings...)
		return err
	}
	outcome, err := merge.New(rs.lake).MergeWith(ctx, r.Target, merging, &merge.Hooks{
		Check: func(from, into *store.Ref, outcome *spec.Outcome) error {
			if from.ID != r.branchID || into.ID != r.targetID {
				return errOvertaken
			}
			source, target, attempt, mergeWarnings = from, into, outcome, outcome.Warnings
			return readChecks(rs.lake.Store().Reader)
		},
		InTx: func(tx *store.Tx) error {
			now := rs.now()
			latest, err := read(ctx, tx.Reader, r.ID, now)
			if err != nil {
				return err
			}
			if latest.State != spec.RunOpen {
				return errOvertaken
			}
			if err := readChecks(tx.Reader); err != nil {
				return err
			}
			latest.end(spec.RunCommitted, now)
			latest.Target, latest.Hash, latest.Outcome = string(target.Name), attempt.Hash, attempt
			result = show(ctx, latest.Run)
			if err := latest.save(tx); err != nil {
				return err
			}
			return record(tx, result)
		},
	})
	result.Outcome = outcome
	return show(ctx, result), err
}

// failedChecks returns a warning for each failed check on a commit, or in a strict run their refusal.
func (r *run) failedChecks(
	ctx context.Context, from store.Reader, commitID int64,
) (warnings []spec.Warning, err error) {
	checks, err := from.Checks(ctx, commitID)
	slices.SortFunc(checks, func(a, b store.Check) int { return cmp.Compare(a.Name, b.Name) })
	var violations []spec.Violation
	for _, check := range checks {
		// A run that wrote nothing is still on the target's commit, whose earlier checks are not about the run.
		if check.Status != spec.CheckFailed || check.ReportedAt < r.OpenedAt.UnixMicro() {
			continue
		}
		message := checkStart + strconv.Quote(check.Name) + checkEnd
		if check.Details != "" {
			message += fmt.Sprintf(": %.1000s", check.Details)
		}
		if r.Strict {
			violations = append(violations, spec.Violation{Rule: spec.RuleStrictRun, Message: message})
		} else {
			warnings = append(warnings, spec.Warning{Code: spec.WarningCheckFailed, Message: message})
		}
	}
	return warnings, cmp.Or(err, brokenRules(r.ID, violations))
}

func brokenRules(id string, violations []spec.Violation) error {
	return branching.RuleError(fault.RuleViolation, "cannot commit the run "+id, violations)
}

// failFor fails the run if its work is what was refused, and returns the refusal, unless another
// call has committed the run meanwhile. A malformed request, a moved head or a fault of the server leaves it open.
func (rs *Runs) failFor(ctx context.Context, id string, refusal error, dryRun bool) (spec.Run, error) {
	failure := branching.AsFailure(refusal)
	refusal = showRefusal(ctx, id, refusal)
	if dryRun || !slices.Contains([]fault.Kind{
		fault.MergeConflict, fault.RuleViolation, fault.NoSuchRef,
	}, failure.Detail.Type) {
		return spec.Run{}, refusal
	}
	ended, err := rs.update(ctx, id, func(_ *store.Tx, r *run) error {
		if r.State == spec.RunOpen {
			r.end(spec.RunFailed, rs.now())
			r.Error, r.Conflicts, r.Violations = clip(failure.Detail.Message), failure.Conflicts, failure.Violations
		}
		return nil
	})
	if err == nil && ended.State == spec.RunCommitted {
		return ended, nil
	}
	return spec.Run{}, cmp.Or(err, refusal)
}
