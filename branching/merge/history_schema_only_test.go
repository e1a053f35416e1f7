package merge_test

import (
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// In the model, a commit at which the table is schema-only keeps the rows of the
// full table. Whatever is done there, no full table may gain or lose a row by it.

// isFull reports whether the table is there, and not schema-only.
func (h *history) isFull(at string) bool {
	name := h.Name(at, laketest.ID(orders))
	state, err := h.At(h.Ctx, name.Ref)
	h.OK(err)
	key, err := entry.Relations.Key(name.Identifier)
	h.OK(err)
	e, err := state.Get(h.Ctx, key)
	h.OK(err)
	return e != nil && !e.SchemaOnly
}

// arriveUnlessEmptied is arriveAt for a branch on which the table may be schema-only.
func (h *history) arriveUnlessEmptied(rows rowSet, wasFull bool, otherParents ...*version) {
	if wasFull || h.isFull(h.on) {
		h.arriveAt(rows, otherParents...)
	} else {
		h.record(rows, otherParents...)
	}
}

func (h *history) emptyStep() {
	from, name := h.pickSource()
	if h.on == "main" {
		return
	}
	h.logf("start again from %s, schema-only", name)
	h.OK(h.DeleteBranch(h.Ctx, h.on, ""))
	_, err := h.CreateBranch(h.Ctx, spec.CreateBranchRequest{Name: h.on, From: from.ref, SchemaOnly: true})
	h.OK(err)
	h.heads[h.on] = from
	h.record(from.rows)
}

// meddleStep appends to a full table, and writes to, drops or undoes a schema-only one.
func (h *history) meddleStep() {
	switch head := h.heads[h.on]; {
	case h.isFull(h.on):
		h.appendStep()
		return
	case h.oneIn(2) && !h.isFull(head.parents[0].ref):
		h.logf("undo the last commit")
		if h.oneIn(2) {
			h.reset(h.on, h.on+"^1").succeeds()
		} else if a := h.revert(h.on, h.on); a.err != nil {
			a.conflicts()
		}
	case !h.HasTable(h.on, orders) || h.oneIn(2):
		return
	case h.oneIn(3):
		h.logf("drop the table")
		h.DropTable(h.on, orders)
	default:
		h.logf("write to the emptied table")
		h.Write(h.on, sim.Append(h.newRows(h.month(), 1)...))
	}
	h.arriveUnlessEmptied(h.rows(), false)
}

func (h *history) mergeEmptiedStep() {
	source, name := h.pickSource()
	wasFull, fastForward := h.isFull(h.on), h.oneIn(3)
	h.logf("merge %s, fast-forward=%t", name, fastForward)
	call := func(options spec.MergeOptions) attempt {
		if fastForward {
			return h.fastForward(h.on, source.ref, options)
		}
		return h.merge(source.ref, h.on, options)
	}
	before := h.heads[h.on]
	want, a := merged(source, before).rows, call(pick(h, h.strategies))
	if a.err != nil {
		h.seen[a.conflicts()[0].Reason]++
		if h.oneIn(2) {
			return
		}
		h.logf("… refused; take the target")
		// A dropped table has no entry to remember that the source's rows were declined, so they are discarded as in Git.
		a = call(taking(byDefault, spec.TakeTarget))
		if wasFull || !h.HasTable(h.on, orders) {
			want = h.rows()
		}
	}
	outcome := a.succeeds()
	h.seen[fmt.Sprintf("merge of full=%t into full=%t", h.isFull(source.ref), wasFull)]++
	h.arriveUnlessEmptied(want, wasFull, source)
	if wasFull {
		h.checkPublished(publication{outcome: outcome, before: before, base: baseOf(source, before), source: source})
	}
}

func schemaOnlyProfile() profile {
	meddle, merge := (*history).meddleStep, (*history).mergeEmptiedStep
	return profile{
		name: "schema-only branches", strategies: []spec.MergeOptions{byDefault, partitionOrUnion}, neverCalm: true,
		steps:   slices.Concat(slices.Repeat(steps{meddle, merge}, 5), steps{(*history).emptyStep, (*history).forkStep}),
		mustSee: []string{spec.ReasonSchemaOnly, "merge of full=false into full=true", "merge of full=true into full=false"},
	}
}
