package branching

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	maxChecksPerCommit   = 1000
	maxCheckDetailsBytes = 64 << 10
)

// Checks lists the checks of the commit that a ref leads to.
func (l *Lake) Checks(ctx context.Context, at string) (spec.CheckList, error) {
	found, err := l.ResolveField(ctx, "ref", at)
	if err != nil {
		return spec.CheckList{}, err
	}
	early, err := l.isEarlyInRun(ctx, found)
	if err != nil {
		return spec.CheckList{}, err
	}
	return listChecks(ctx, l.store.Reader, found, early)
}

// ReportCheck attaches a verdict to the commit that a ref leads to now.
func (l *Lake) ReportCheck(ctx context.Context, at string, check spec.CheckRequest) (spec.CheckList, error) {
	if err := rules.CheckName(check.Name); err != nil {
		return spec.CheckList{}, err
	}
	if rights := access.Of(ctx); !rights.Checks(check.Name) && !l.isOwnStep(ctx, at, check.Name) {
		return spec.CheckList{}, rights.Refuse(fmt.Sprintf("report the check %q", check.Name),
			"the check privilege with a pattern that fits the name")
	}
	if check.Status != spec.CheckPassed && check.Status != spec.CheckFailed {
		return spec.CheckList{}, fault.BadRequest.Errorf("a check's status is passed or failed, not %.40q", check.Status)
	}
	if len(check.Details) > maxCheckDetailsBytes {
		return spec.CheckList{}, fault.BadRequest.Errorf("a check's details are at most %d bytes", maxCheckDetailsBytes)
	}
	// A repeat of the request must not depend on the ref, so this error is returned only after the idempotency key is
	// looked up.
	found, unresolved := l.ResolveField(ctx, "ref", at)
	var early bool
	var subjects []store.Position
	if unresolved == nil {
		subjects, early, unresolved = l.subjectsOfCheck(ctx, found)
	}
	return Transact(ctx, l, func(tx *store.Tx) (list spec.CheckList, err error) {
		if unresolved != nil {
			return list, unresolved
		}
		if err := tx.CheckStored(ctx, found.Commit); err != nil {
			return list, err
		}
		// A failed check must not be accepted for a run that has just been committed without it.
		if found.Named != nil {
			named, err := tx.RefByID(ctx, found.Named.ID)
			if err != nil {
				return list, err
			}
			if named == nil {
				return list, noSuchName(found.Ref)
			}
		}
		for _, subject := range subjects {
			err := tx.PutCheck(store.Check{
				CommitID: subject.CommitID, Generation: subject.Generation, Name: check.Name, Status: check.Status,
				Details: check.Details, ReportedBy: Owner(ctx), ReportedAt: l.now().UnixMicro(),
			})
			if err != nil {
				return list, err
			}
		}
		list, err = listChecks(ctx, tx.Reader, found, early)
		if len(list.Checks) > maxChecksPerCommit {
			err = fault.BadRequest.Errorf("a commit has at most %d checks", maxChecksPerCommit)
		}
		return list, err
	})
}

// subjectsOfCheck returns what a verdict on a ref is stored under. Until its first write, a run shares a commit with
// its target and with other runs, so the verdicts of that time are stored under the run's branch.
func (l *Lake) subjectsOfCheck(ctx context.Context, at Resolved) (subjects []store.Position, early bool, err error) {
	subjects = []store.Position{at.Commit.Position()}
	if at.Named != nil {
		if early, err = l.isEarlyInRun(ctx, at); early {
			subjects = []store.Position{{CommitID: at.Named.ID}}
		}
		return subjects, early, err
	}
	// A bare hash does not say which run is meant, so the verdict counts for each that is still there.
	runs, err := l.store.OpenRunHeads(ctx, l.now().UnixMicro())
	if err != nil {
		return nil, false, err
	}
	for _, run := range runs {
		if run.CommitID != at.Commit.ID {
			continue
		}
		first, err := FirstCommitOfRun(ctx, l.store, run)
		if err != nil {
			return nil, false, err
		}
		if first == nil {
			subjects = append(subjects, store.Position{CommitID: run.BranchID})
		}
	}
	return subjects, false, nil
}

// isEarlyInRun reports whether a ref goes through a run's branch to a commit from before the run's first.
func (l *Lake) isEarlyInRun(ctx context.Context, at Resolved) (bool, error) {
	if at.Named == nil {
		return false, nil
	}
	run, err := l.store.RunHeadOf(ctx, at.Named.ID)
	if run == nil {
		return false, err
	}
	target, err := l.store.Commit(ctx, run.TargetHeadID)
	if err != nil {
		return false, err
	}
	return history.Has(ctx, l.store, target, at.Commit.Position())
}

// FirstCommitOfRun returns the oldest commit of a run's branch that its target lacks, or nil.
func FirstCommitOfRun(ctx context.Context, h history.Reader, run store.RunHead) (*store.Commit, error) {
	head, err := h.Commit(ctx, run.CommitID)
	if err != nil {
		return nil, err
	}
	target, err := h.Commit(ctx, run.TargetHeadID)
	if err != nil {
		return nil, err
	}
	return history.FirstOwn(ctx, h, head, target)
}

// ReadsDetails reports whether the rights read a check's details, which are free text and may name any table.
func ReadsDetails(rights *access.Rights, check store.Check) bool {
	return rights.ReadsAll() || rights.Is(check.ReportedBy)
}

func listChecks(ctx context.Context, from store.Reader, at Resolved, earlyInRun bool) (spec.CheckList, error) {
	subject := at.Commit.ID
	if earlyInRun {
		subject = at.Named.ID
	}
	stored, err := from.Checks(ctx, subject)
	list := spec.CheckList{Hash: at.Commit.Hash.String(), Checks: make([]spec.Check, len(stored))}
	rights := access.Of(ctx)
	for i, check := range stored {
		if check.Details != "" && !ReadsDetails(rights, check) {
			check.Details = Redacted
		}
		list.Checks[i] = spec.Check{
			CheckRequest: spec.CheckRequest{Name: check.Name, Status: check.Status, Details: check.Details},
			ReportedBy:   check.ReportedBy, ReportedAt: time.UnixMicro(check.ReportedAt).UTC(),
		}
	}
	slices.SortFunc(list.Checks, func(a, b spec.Check) int { return cmp.Compare(a.Name, b.Name) })
	return list, err
}
