package branching

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/access"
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
	return listChecks(ctx, l.store.Reader, found.Commit)
}

// ReportCheck attaches a verdict to the commit that a ref leads to now.
// A later write makes another commit, which has none.
func (l *Lake) ReportCheck(ctx context.Context, at string, check spec.CheckRequest) (spec.CheckList, error) {
	if err := rules.CheckName(check.Name); err != nil {
		return spec.CheckList{}, err
	}
	if rights := access.Of(ctx); !rights.Checks(check.Name) {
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
		err = tx.PutCheck(store.Check{
			CommitID: found.Commit.ID, Name: check.Name, Status: check.Status, Details: check.Details,
			ReportedBy: Owner(ctx), ReportedAt: l.now().UnixMicro(),
		})
		if err != nil {
			return list, err
		}
		list, err = listChecks(ctx, tx.Reader, found.Commit)
		if len(list.Checks) > maxChecksPerCommit {
			err = fault.BadRequest.Errorf("a commit has at most %d checks", maxChecksPerCommit)
		}
		return list, err
	})
}

func listChecks(ctx context.Context, from store.Reader, c *store.Commit) (spec.CheckList, error) {
	stored, err := from.Checks(ctx, c.ID)
	list := spec.CheckList{Hash: c.Hash.String(), Checks: make([]spec.Check, len(stored))}
	rights := access.Of(ctx)
	for i, check := range stored {
		if check.Details != "" && !rights.ReadsAll() && !rights.Is(check.ReportedBy) {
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
