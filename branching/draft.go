package branching

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// Draft is a commit in the making. It remembers what it read, and lands only if all of that still holds.
type Draft struct {
	// Head is the state that the draft starts from. What is read through it is
	// not remembered, which suits one question: whether a namespace exists, or is
	// empty. The commit itself refuses to leave an entry outside a namespace.
	Head State
	// Batch keeps what is written to it in memory, until the commit makes it durable.
	Batch *tableio.Batch
	// Message is used if the caller gives none.
	Message string

	// Housekeeping marks a commit that changes no row and is nobody's doing. It
	// passes the branch's rules, keeps its checks, and does not count as a write.
	Housekeeping bool

	rights       *access.Rights
	licence      licence
	horizonSetAt int64
	branch       *store.Ref
	head         *store.Commit
	reads        map[entry.Key]*entry.Entry
	edits        map[entry.Key]*entry.Entry

	// wholeState is set if the draft depends on every entry of the head.
	wholeState bool
	// droppedSchemaOnly lists deleted tables whose deletion counts as one of a schema-only table.
	droppedSchemaOnly []string
	merge             *mergeParent
	// outcome is set for a merge or an undo, and source is then the commit that it takes its state from, if any.
	outcome *spec.Outcome
	source  *store.Commit
	// takenUp is an older commit that a draft without a source takes a table from.
	takenUp *store.Commit
	// also is more work for the commit's transaction.
	also []func(*store.Tx) error
	// landed is told the branch's head once the draft is in, before the result is recorded.
	landed func(*store.Commit)
}

// mergeParent is the second parent of a commit, and the fork from which it was merged.
type mergeParent struct {
	commit *store.Commit
	fork
}

// Also adds work to the commit's transaction. The draft then lands even if it changes no entry.
func (d *Draft) Also(work func(*store.Tx) error) { d.also = append(d.also, work) }

// Landed has tell called with the branch's head once the draft is in, or is found to change nothing.
func (d *Draft) Landed(tell func(*store.Commit)) { d.landed = tell }

// Get returns the entry at key as the draft has it, or nil.
func (d *Draft) Get(ctx context.Context, key entry.Key) (*entry.Entry, error) {
	if e, edited := d.edits[key]; edited {
		return e, nil
	}
	if e, read := d.reads[key]; read {
		return e, nil
	}
	e, err := d.Head.Get(ctx, key)
	if err == nil {
		d.reads[key] = e
	}
	return e, err
}

// Put sets the entry at key, if the caller may. Nil deletes it.
func (d *Draft) Put(ctx context.Context, key entry.Key, e *entry.Entry) error {
	present, err := d.Get(ctx, key)
	if err == nil {
		err = d.permit(transition{key, present, e})
	}
	if err == nil {
		d.edits[key] = e
	}
	return err
}

// transitions lists, in order, the edits that change something.
func (d *Draft) transitions() []transition {
	var changed []transition
	for key, after := range d.edits {
		if before := d.reads[key]; before.Encode() != after.Encode() {
			changed = append(changed, transition{key, before, after})
		}
	}
	slices.SortFunc(changed, func(a, b transition) int { return cmp.Compare(a.key, b.key) })
	return changed
}

// claims lists the turns that keep other writers off what the draft read.
func (d *Draft) claims(wholeBranch bool) []claim {
	const manyKeys = 1000
	branch := d.branch.Name.Key()
	if wholeBranch || d.wholeState || len(d.reads) > manyKeys {
		return []claim{{branch, exclusive}}
	}
	claims := []claim{{branch, shared}}
	for _, key := range slices.Sorted(maps.Keys(d.reads)) {
		claims = append(claims, claim{branch + "\x00" + string(key), exclusive})
	}
	return claims
}
