package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/secrets"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	defaultLease    = time.Hour
	maxLease        = 366 * 24 * time.Hour
	maxIDBytes      = 255
	maxCommandBytes = 256 << 10
	maxErrorBytes   = 64 << 10
)

// run is a run with the ids of its branches, which stay the same through a rename.
type run struct {
	spec.Run
	branchID, targetID int64
	targetDeleted      bool
}

func fromRow(row *store.Run) (*run, error) {
	r := &run{branchID: row.BranchID, targetID: row.TargetID}
	return r, json.Unmarshal(row.Record, &r.Run)
}

// expireLease fails an open run whose lease has run out. It stores nothing.
func (r *run) expireLease(now time.Time) {
	if r.State == spec.RunOpen && !now.Before(*r.ExpiresAt) {
		r.Error = fmt.Sprintf("the lease ran out: no heartbeat came for %s", time.Duration(r.LeaseSeconds)*time.Second)
		r.end(spec.RunFailed, *r.ExpiresAt)
	}
}

// missingBranch says which of a refreshed run's branches is deleted, or returns "".
// A new branch of the same name does not replace a deleted branch.
func (r *run) missingBranch() string {
	switch {
	case r.BranchDeleted:
		return "its branch has been deleted"
	case r.targetDeleted:
		return fmt.Sprintf("its target, %s, has been deleted; what it wrote is on %s", r.Target, r.Branch)
	}
	return ""
}

func (r *run) end(state string, at time.Time) { r.State, r.EndedAt, r.ExpiresAt = state, &at, nil }

// fail ends an open run at the present head of its branch.
func (r *run) fail(ctx context.Context, tx *store.Tx, now time.Time, cause string) error {
	if err := r.refresh(ctx, tx); err != nil {
		return err
	}
	r.end(spec.RunFailed, now)
	r.EndHash, r.Error = r.Hash, truncateError(cause)
	return nil
}

// renew opens the run for one more lease from now.
func (r *run) renew(ctx context.Context, request spec.RenewRunRequest, now time.Time) error {
	if seconds := request.LeaseSeconds; seconds != nil {
		if *seconds < 1 || *seconds > int64(maxLease.Seconds()) {
			return fault.BadRequest.Errorf("lease-seconds is from 1 to %.0f, not %d", maxLease.Seconds(), *seconds)
		}
		r.LeaseSeconds = *seconds
	}
	if request.Command != nil {
		if len(strings.Join(request.Command, " ")) > maxCommandBytes {
			return fault.BadRequest.Errorf("a run's command is at most %d bytes", maxCommandBytes)
		}
		r.Command, r.Stderr = secrets.Known{}.HideInCommand(request.Command), ""
	}
	if err := checkID("host", request.Host); err != nil {
		return err
	}
	r.Host = cmp.Or(request.Host, r.Host)
	if r.State == spec.RunFailed {
		r.EndHash, r.Stderr = "", ""
	}
	r.keepStderr(ctx, request.Stderr)
	r.State, r.ExpiresAt = spec.RunOpen, new(now.Add(time.Duration(r.LeaseSeconds)*time.Second))
	r.EndedAt, r.Error, r.ExitStatus, r.Conflicts, r.Violations = nil, "", nil, nil, nil
	return nil
}

// keepStderr takes output only from the run's opener, who will read it. An administrator's may show hidden tables.
func (r *run) keepStderr(ctx context.Context, text string) {
	if rights := access.Of(ctx); text != "" && (rights.IsUnrestricted() || rights.Is(r.User)) {
		r.Stderr = spec.EndOfStderr(secrets.Known{}.Hide(text))
	}
}

func (r *run) save(tx *store.Tx) error {
	record, err := json.Marshal(r.Run)
	if err != nil {
		return err
	}
	row := store.Run{
		ID: r.ID, OpenedAt: r.OpenedAt.UnixMicro(), State: r.State, BranchID: r.branchID, TargetID: r.targetID,
		JobID: r.JobID, ProjectID: r.ProjectID, Record: record,
	}
	if r.ExpiresAt != nil {
		row.ExpiresAt = r.ExpiresAt.UnixMicro()
	}
	return tx.PutRun(row)
}

// wrongState returns the error for a call that the run's state does not allow. For a failed run it includes the cause.
func (r *run) wrongState(ctx context.Context, action string) error {
	shown := redact(ctx, r.Run)
	message := fmt.Sprintf("cannot %s the run %s: it is committed, as %s", action, r.ID, r.Hash)
	if r.State == spec.RunFailed {
		message = fmt.Sprintf("cannot %s the run %s until it is resumed, since it failed: %.1000s", action, r.ID, shown.Error)
	}
	return &spec.Failure{
		Detail: spec.ErrorDetail{Type: fault.RunState, Message: message}, Conflicts: shown.Conflicts,
		Violations: shown.Violations,
	}
}

func checkID(field, id string) error {
	if len(id) > maxIDBytes || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fault.BadRequest.Errorf("%s is at most %d bytes, without control characters", field, maxIDBytes)
	}
	return nil
}

// truncateError shortens a long error instead of rejecting it, since a run must be able to fail.
func truncateError(text string) string {
	if len(text) <= maxErrorBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxErrorBytes/2]+"\n…\n"+text[len(text)-maxErrorBytes/2:], "")
}
