package branching

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// land puts a draft on top of its branch's present head, or returns errStale.
func (l *Lake) land(ctx context.Context, tx *store.Tx, d *Draft, transitions []transition, expected expectation) error {
	branch, err := tx.Ref(ctx, d.branch.Name)
	if err != nil {
		return err
	}
	if branch == nil || branch.ID != d.branch.ID || branch.Rules != d.branch.Rules || branch.State != d.branch.State {
		return errStale
	}
	if err := cmp.Or(expected.check(branch), tx.CheckStored(ctx, d.head)); err != nil {
		return err
	}
	if d.merge != nil {
		if err := tx.CheckStored(ctx, d.merge.commit); err != nil {
			return err
		}
	}
	head, err := tx.Commit(ctx, branch.HeadID)
	if err != nil {
		return err
	}
	if head.ID != d.head.ID {
		if err := d.checkStillTrue(ctx, tx, head); err != nil {
			return err
		}
	}
	if err := l.checkAgainstGC(ctx, tx, d, transitions); err != nil {
		return err
	}
	if len(transitions) > 0 || d.merge != nil {
		if head, err = l.commit(ctx, tx, d, head, transitions); err != nil {
			return err
		}
		if err := l.advance(tx, *branch, head, d.Housekeeping); err != nil {
			return err
		}
	}
	d.landed(head)
	for _, work := range d.also {
		if err := work(tx); err != nil {
			return err
		}
	}
	return nil
}

// advance moves a branch to its new head.
func (l *Lake) advance(tx *store.Tx, branch store.Ref, head *store.Commit, housekeeping bool) error {
	if housekeeping {
		if err := tx.CopyChecks(branch.HeadID, head.ID); err != nil {
			return err
		}
	} else {
		at := head.CommitDate.UnixMicro()
		branch.LastWriteAt, branch.IdleSince, branch.RemindedAt = at, at, 0
	}
	branch.HeadID, branch.HeadHash = head.ID, head.Hash[:]
	_, err := l.putAnnounced(tx, branch, spec.Event{Type: spec.EventCommit})
	return err
}

// checkStillTrue returns errStale unless the draft would have come out the same from head.
func (d *Draft) checkStillTrue(ctx context.Context, tx *store.Tx, head *store.Commit) error {
	if d.wholeState {
		return errStale
	}
	present := tree.Tree{Nodes: tx.Nodes(), Root: head.Tree}
	for key, read := range d.reads {
		stored, err := present.Get(ctx, string(key))
		if err != nil {
			return err
		}
		if stored != read.Encode() {
			return errStale
		}
	}
	if d.merge == nil {
		return nil
	}
	// Only another merge can have moved the merge base.
	for c := head; c.ID != d.head.ID; {
		if c.MergedID != 0 {
			now, err := findFork(ctx, tx, d.merge.commit, head)
			if err == nil && !slices.EqualFunc(now.bases, d.merge.bases, func(a, b *store.Commit) bool { return a.ID == b.ID }) {
				return errStale
			}
			return err
		}
		var err error
		if c, err = tx.Commit(ctx, c.ParentID); err != nil {
			return err
		}
	}
	return nil
}

// commit makes the draft's commit after parent. Its date is later than its
// parents' whatever the clock says, so the order of dates is an order of descent.
func (l *Lake) commit(ctx context.Context, tx *store.Tx, d *Draft, parent *store.Commit, transitions []transition) (*store.Commit, error) {
	edits := treeEdits(transitions)
	for _, uuid := range d.droppedSchemaOnly {
		edits[indexKey(uuid, "")] = indexed
	}
	root, err := tx.Nodes().Apply(ctx, parent.Tree, edits)
	if err != nil {
		return nil, err
	}
	orphan, err := State{tree: tree.Tree{Nodes: tx.Nodes(), Root: root}}.findOrphan(ctx, transitions)
	switch {
	case err != nil:
		return nil, err
	case orphan != "" && parent.ID != d.head.ID:
		return nil, errStale
	case orphan != "":
		return nil, fmt.Errorf("the commit would leave %q outside any namespace", orphan)
	}

	caller, now := callerOf(ctx), l.tick()
	c := &store.Commit{
		Tree: root, DataBytes: parent.DataBytes + bytesGained(transitions),
		Author: caller.author(), Committer: caller.committer(), AuthorDate: now, CommitDate: now,
		Message: cmp.Or(caller.Message, d.Message), Properties: caller.Properties,
	}
	follow := func(parent *store.Commit) {
		c.Parents = append(c.Parents, parent.Hash)
		if !c.CommitDate.After(parent.CommitDate) {
			c.CommitDate = parent.CommitDate.Add(time.Microsecond)
		}
	}
	follow(parent)
	if d.merge != nil {
		follow(d.merge.commit)
	}
	c.CommitDate = withinHorizon(tx.Horizon(), c.CommitDate)
	if c.Links, err = linksAfter(ctx, tx, parent, d.merge); err != nil {
		return nil, err
	}
	return c, tx.AddCommit(c)
}

// findOrphan returns an entry that the transitions left without its namespace, or "".
func (s State) findOrphan(ctx context.Context, transitions []transition) (entry.Key, error) {
	var checked entry.Key
	for _, t := range transitions {
		if t.after == nil && t.key.Class() == entry.Namespaces {
			if child, err := s.FirstBeneath(ctx, t.key); child.Key != "" || err != nil {
				return child.Key, err
			}
		}
		if t.before != nil {
			continue
		}
		if parent := t.key.Parent(); parent != "" && parent != checked {
			if namespace, err := s.Get(ctx, parent); namespace == nil {
				return t.key, err
			}
			checked = parent
		}
	}
	return "", nil
}
