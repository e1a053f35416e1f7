package branching

import (
	"context"
	"errors"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/shell"
)

// Archiving says when idle branches are archived.
type Archiving struct {
	// After is the idle time, Reminder the least notice, and Grace how long an archived branch keeps its files.
	After, Reminder, Grace time.Duration
}

// DefaultArchiving is what a lake is opened with.
func DefaultArchiving() Archiving {
	const day = 24 * time.Hour
	return Archiving{After: 7 * day, Reminder: 3 * day, Grace: 30 * day}
}

// GraceExpired reports whether a ref is an archived branch whose files GC may delete.
func (l *Lake) GraceExpired(r *store.Ref) bool {
	return r.State == spec.StateArchived && !l.now().Before(time.UnixMicro(r.ArchivedAt).Add(l.Archiving.Grace))
}

// archivesWhenIdle reports whether a branch is archived when idle. Busy holds the branches and targets of open runs.
func archivesWhenIdle(branch *store.Ref, busy map[int64]bool) bool {
	return branch.State == spec.StateActive && !branch.Name.IsMain() && !branch.Keep && branch.Rules == "" &&
		!busy[branch.ID]
}

// archiveAt is never sooner than a whole notice after the reminder, however late that goes out.
func (l *Lake) archiveAt(branch *store.Ref) time.Time {
	reminded := branch.RemindedAt
	if reminded == 0 {
		reminded = l.now().UnixMicro()
	}
	return time.UnixMicro(max(branch.IdleSince+l.Archiving.After.Microseconds(),
		reminded+l.Archiving.Reminder.Microseconds())).UTC()
}

// nextArchiveStep returns the branch as the sweep leaves it, and the type of the event if it has one.
func (l *Lake) nextArchiveStep(branch store.Ref, busy map[int64]bool) (store.Ref, string) {
	now := l.now()
	switch {
	case !archivesWhenIdle(&branch, busy):
		// If it stops being exempt, it gets a new reminder.
		branch.RemindedAt = 0
	case branch.RemindedAt == 0 &&
		now.UnixMicro() >= branch.IdleSince+(l.Archiving.After-l.Archiving.Reminder).Microseconds():
		branch.RemindedAt = now.UnixMicro()
		return branch, spec.EventArchiveReminder
	case branch.RemindedAt != 0 && !now.Before(l.archiveAt(&branch)):
		return l.archived(branch), spec.EventBranchArchived
	}
	return branch, ""
}

func (l *Lake) archived(branch store.Ref) store.Ref {
	branch.State, branch.ArchivedAt, branch.RemindedAt = spec.StateArchived, l.now().UnixMicro(), 0
	return branch
}

// SweepIdleBranches sends the reminders that are due, and archives the branches whose notice has run out.
func (l *Lake) SweepIdleBranches(ctx context.Context) error {
	if err := access.Of(ctx).Administer("sweep idle branches"); err != nil {
		return err
	}
	busy, err := l.store.BusyBranches(ctx, l.now().UnixMicro())
	if err != nil {
		return err
	}
	idle, err := l.store.IdleBranches(ctx, l.now().Add(l.Archiving.Reminder-l.Archiving.After).UnixMicro())
	for _, branch := range idle {
		if next, event := l.nextArchiveStep(branch, busy); event != "" || next.RemindedAt != branch.RemindedAt {
			err = errors.Join(err, l.store.Write(ctx, func(tx *store.Tx) error { return l.takeArchiveStep(ctx, tx, branch.ID) }))
		}
	}
	return err
}

// takeArchiveStep decides again, since a write may have come in between.
func (l *Lake) takeArchiveStep(ctx context.Context, tx *store.Tx, id int64) error {
	branch, err := tx.RefByID(ctx, id)
	if branch == nil {
		return err
	}
	busy, err := tx.BusyBranches(ctx, l.now().UnixMicro())
	if err != nil {
		return err
	}
	next, eventType := l.nextArchiveStep(*branch, busy)
	if _, err := tx.PutRef(next); err != nil || eventType == "" {
		return err
	}
	event := spec.Event{Type: eventType}
	if eventType == spec.EventArchiveReminder {
		event.ArchiveAt = new(l.archiveAt(&next))
	}
	return l.AddEvent(tx, &next, event)
}

// setState archives or restores a branch by request.
func (l *Lake) setState(
	ctx context.Context, tx *store.Tx, branch *store.Ref, state string, busy map[int64]bool,
) (*store.Ref, error) {
	switch {
	case state != spec.StateActive && state != spec.StateArchived:
		return nil, fault.BadRequest.Errorf("state is active or archived, not %.40q", state)
	case state == branch.State:
		return branch, nil
	case state == spec.StateActive:
		head, err := tx.Commit(ctx, branch.HeadID)
		if err != nil {
			return nil, err
		}
		if err := checkStateKept(ctx, tx, head, nil); err != nil {
			return nil, err
		}
		restored := *branch
		restored.State, restored.ArchivedAt, restored.IdleSince = spec.StateActive, 0, l.now().UnixMicro()
		return l.putWithEvent(tx, restored, spec.Event{Type: spec.EventBranchRestored})
	case checkRemovable(branch) != nil:
		return nil, checkRemovable(branch)
	case busy[branch.ID]:
		return nil, fault.RunState.Errorf("an open run works on %s: commit or fail that first", branch.Name)
	}
	return l.putWithEvent(tx, l.archived(*branch), spec.Event{Type: spec.EventBranchArchived})
}

// CheckActive refuses work on an archived branch.
func CheckActive(branch *store.Ref) error {
	if branch.State == spec.StateArchived {
		return fault.Forbidden.Errorf("%q is read-only, since it is archived: `icefork branch restore %s` brings it back",
			branch.Name, shell.Arguments(string(branch.Name)))
	}
	return nil
}
