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

// read returns a run as it stands at now, when a lease that has run out has failed it.
func read(ctx context.Context, from store.Reader, id string, now time.Time) (*run, error) {
	missing := fault.NoSuchRun.Errorf("no run has the id %.100q", id)
	if err := access.Of(ctx).Enter(); err != nil {
		return nil, err
	}
	if checkID("id", id) != nil {
		return nil, missing
	}
	row, err := from.Run(ctx, strings.ToLower(id))
	if row == nil {
		return nil, cmp.Or(err, missing)
	}
	r, err := fromRow(row)
	if err == nil && !r.seenBy(access.Of(ctx)) {
		return nil, missing
	}
	r.lapse(now)
	return r, err
}

func (r *run) lapse(now time.Time) {
	if r.State == spec.RunOpen && !now.Before(*r.ExpiresAt) {
		r.Error = fmt.Sprintf("the lease ran out: no heartbeat came for %s", time.Duration(r.LeaseSeconds)*time.Second)
		r.end(spec.RunFailed, *r.ExpiresAt)
	}
}

// lost says which of a refreshed run's branches is gone, or returns "". A new branch of the same name is another one.
func (r *run) lost() string {
	switch {
	case r.BranchDeleted:
		return "its branch has been deleted"
	case r.targetDeleted:
		return fmt.Sprintf("its target, %s, has been deleted; what it wrote is on %s", r.Target, r.Branch)
	}
	return ""
}

func (r *run) end(state string, at time.Time) { r.State, r.EndedAt, r.ExpiresAt = state, &at, nil }

// renew opens the run for one more lease from now.
func (r *run) renew(request spec.RenewRunRequest, now time.Time) error {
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
		r.Command = request.Command
	}
	r.State, r.ExpiresAt = spec.RunOpen, new(now.Add(time.Duration(r.LeaseSeconds)*time.Second))
	r.EndedAt, r.Error, r.ExitStatus, r.Conflicts, r.Violations = nil, "", nil, nil, nil
	return nil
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

// wrongState is the refusal of a call that the run's state does not allow. It repeats why a failed run did.
func (r *run) wrongState(ctx context.Context, action string) error {
	shown := show(ctx, r.Run)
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

// clip shortens an error rather than refuse it, since a run must be able to fail.
func clip(text string) string {
	if len(text) <= maxErrorBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxErrorBytes/2]+"\n…\n"+text[len(text)-maxErrorBytes/2:], "")
}
