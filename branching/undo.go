package branching

import (
	"context"
	"fmt"
	"strings"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Reset gives a branch the whole state of a ref, as one new commit.
func (l *Lake) Reset(ctx context.Context, branch string, request spec.ResetRequest) (*spec.Outcome, error) {
	return l.undo(ctx, branch, request.CommitOptions, func(d *Draft, outcome *spec.Outcome) error {
		to, err := l.resolveState(ctx, "to", request.To)
		if err != nil {
			return err
		}
		d.Message, d.source, d.wholeState = fmt.Sprintf("Reset %s to %s", d.branch.Name, describe(to)), to.commit, true
		wanted, notes := l.stateOf(to.commit), map[entry.Key]note{}
		for t, err := range d.Head.transitionsTo(ctx, wanted, "") {
			if err != nil {
				return err
			}
			if err := putBack(ctx, d, t.key, t.after, notes); err != nil {
				return err
			}
			if t.before.IsTable() && t.before.UUID != uuidOf(t.after) {
				marked, err := wanted.droppedSchemaOnly(ctx, t.before.UUID)
				if err != nil {
					return err
				}
				if marked {
					d.droppedSchemaOnly = append(d.droppedSchemaOnly, t.before.UUID)
				}
			}
		}
		return report(ctx, d, outcome, notes)
	})
}

// putBack gives key an entry from another state, unless it shows the same already.
func putBack(ctx context.Context, d *Draft, key entry.Key, wanted *entry.Entry, notes map[entry.Key]note) error {
	present, err := d.Get(ctx, key)
	if err != nil || entry.SameContent(present, wanted) {
		return err
	}
	notes[key] = note{mayDiscard: true, gainedSince: wanted}
	return d.Put(ctx, key, conflict.SetByHand(wanted))
}

// describe names a ref so that a commit message still tells, later, which commit it was.
func describe(r resolved) string {
	if r.ref.Hash != "" && len(r.ref.Steps) == 0 {
		return r.ref.String()
	}
	return fmt.Sprintf("%s (%s)", r.ref, r.commit.Hash.Short())
}

// Revert undoes what a commit did to its first parent.
func (l *Lake) Revert(ctx context.Context, branch string, request spec.PickRequest) (*spec.Outcome, error) {
	return l.pick(ctx, branch, request, true)
}

// CherryPick repeats on a branch what a commit did to its first parent.
func (l *Lake) CherryPick(ctx context.Context, branch string, request spec.PickRequest) (*spec.Outcome, error) {
	return l.pick(ctx, branch, request, false)
}

func (l *Lake) pick(ctx context.Context, branch string, request spec.PickRequest, backwards bool) (*spec.Outcome, error) {
	return l.undo(ctx, branch, request.CommitOptions, func(d *Draft, outcome *spec.Outcome) error {
		resolutions, err := conflict.NewResolutions(request.Resolutions)
		if err != nil {
			return err
		}
		picked, err := l.resolveField(ctx, "commit", request.Commit)
		if err != nil {
			return err
		}
		if picked.commit.ParentID == 0 {
			return fault.BadRequest.Errorf("%s is the lake's first commit, which changed nothing", picked.ref)
		}
		parent, err := l.store.Commit(ctx, picked.commit.ParentID)
		if err != nil {
			return err
		}
		if err := l.checkNoneCollected(ctx, picked.commit, parent); err != nil {
			return err
		}
		shown, err := l.showCommit(ctx, picked.commit)
		if err != nil {
			return err
		}
		hash, message := shown.Hash, shown.Message
		base, source := parent, party{"the commit", picked.commit}
		action := fmt.Sprintf("cherry-pick %s onto %s", hash.Short(), d.branch.Name)
		d.Message = fmt.Sprintf("%s\n\nCherry-picked from %s.", message, hash)
		if backwards {
			subject, _, _ := strings.Cut(message, "\n")
			base, source = picked.commit, party{"the revert", parent}
			action = fmt.Sprintf("revert %s on %s", hash.Short(), d.branch.Name)
			d.Message = fmt.Sprintf("Revert \"%s\"\n\nThis reverts %s.", subject, hash)
		}
		d.source, outcome.Base = source.head, base.Hash.String()
		m := merger{lake: l, files: d.Batch, mode: picking, resolutions: resolutions, base: l.stateOf(base), source: l.stateOf(source.head)}
		return m.mergeDraft(ctx, d, outcome, action, source)
	})
}
