package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// rowHistory is a history whose model is a dictionary.
type rowHistory struct {
	*history
	start    start
	branches []string
	// mergedFiles is set after a merge by table or partition, which reads no rows, and so may give some new ids.
	mergedFiles bool
}

// step mostly writes until two branches have parted, and then merges them in one of three steps and in the last.
func (h *rowHistory) step(seed uint64, last bool) {
	h.random = rand.New(rand.NewPCG(seed, 0))
	order := h.random.Perm(len(h.branches))
	h.on = h.branches[order[0]]
	other := h.branches[order[1]]
	behind := slices.Contains(h.heads[other].ancestors(), h.heads[h.on])
	ahead := slices.Contains(h.heads[h.on].ancestors(), h.heads[other])
	if ahead && !behind {
		h.on, other = other, h.on
	}
	switch parted := !ahead && !behind; {
	case parted && !last && h.oneIn(8):
		first, head := h.on, h.heads[h.on]
		h.join(h.heads[other])
		h.on = other
		h.logf("… and crosswise, from %s", first)
		h.join(head)
	case last, parted && h.oneIn(5), ahead != behind && h.oneIn(6):
		h.join(h.heads[other])
	default:
		h.write()
	}
}

func (h *rowHistory) table() dictionary { return h.heads[h.on].table }

// checkTable compares a table with the model.
func (h *rowHistory) checkTable(metadata *iceberg.Table, want dictionary) {
	h.OK(h.Engine.Check(metadata))
	scanned, err := h.Engine.Scan(metadata)
	h.OK(err)
	var got []sim.Row
	for _, row := range scanned {
		got = append(got, row.Row)
	}
	if lost, extra := minus(want.sorted(), got), minus(got, want.sorted()); len(lost)+len(extra) > 0 {
		require.Fail(h.T, "wrong rows", "lost: %v\ndoubled or brought back: %v", lost, extra)
	}
	var columns [len(sim.ExtraColumns)]string
	for _, c := range metadata.Schema().Columns() {
		if i := slices.Index(sim.ExtraColumns[:], c.Name); i >= 0 {
			columns[i] = c.Type
		}
	}
	require.Equal(h.T, want.columns, columns, "the added columns")
	require.Equal(h.T, want.formatVersion, metadata.FormatVersion, "the format version")
}

// advance records the branch's new commit, if it has one.
func (h *rowHistory) advance(ref string, table dictionary, otherParents ...*version) {
	h.commit(&version{ref: ref, table: table}, otherParents...)
}

// joining is a merge or a fast-forward, and what the model makes of it.
type joining struct {
	rowMerge
	fastForward, byRow   bool
	base, source, target *version
}

func (h *rowHistory) join(source *version) {
	j := joining{fastForward: h.oneIn(5), source: source, target: h.heads[h.on]}
	j.base = baseVersion(source, j.target)
	j.rowMerge = mergeByRow(j.base.table, source.table, j.target.table)
	options := spec.MergeOptions{Granularity: spec.GranularityRow}
	if h.oneIn(6) {
		options = pick(h.history, strategies)
	}
	if h.start.keyIn == "request" {
		options.Key = []string{"id"}
	}
	h.logf("merge #%d, fast-forward=%t, %v", slices.Index(h.versions, source), j.fastForward, options)
	j.byRow = options.Granularity == spec.GranularityRow
	a := h.call(j, options)
	if a.err == nil {
		// A side that changed no row leaves nothing to decide, whatever keys the other has twice.
		if j.byRow && !j.base.table.disputed && !j.target.table.hasRowsOf(j.base.table) {
			require.Empty(h.T, j.conflicts, "the merge should conflict")
		}
		require.Empty(h.T, j.wrong, "the merge should conflict")
		h.checkMerged(j, a, j.result)
		return
	}
	c := a.conflicts()[0]
	require.False(h.T, j.base == j.source || j.base == j.target, "only one side changed the table: %s", c.Message)
	switch {
	case !j.byRow:
		h.seen["conflicts of files"]++
	case j.base.table.disputed:
		h.seen["conflicts of bases"]++
	default:
		h.checkConflict(j, c)
		h.resolve(j, options, c.Reason)
	}
}

func (h *rowHistory) call(j joining, options spec.MergeOptions) attempt {
	if j.fastForward {
		return h.fastForward(h.on, j.source.ref, options)
	}
	return h.merge(j.source.ref, h.on, options)
}

func (h *rowHistory) checkConflict(j joining, c spec.Conflict) {
	h.seen[c.Reason]++
	reason, count := j.verdict(j.base.table, j.source.table, j.target.table)
	require.NotEmpty(h.T, reason, "a needless conflict: %s", c.Message)
	require.Equal(h.T, fmt.Sprint(reason, count), fmt.Sprint(c.Reason, c.Count), c.Message)
	require.Equal(h.T, c.Count > 0, len(c.Rows) > 0)
	// Without a key, the copies of one row are shown once.
	if j.base.table.keyed {
		require.Len(h.T, c.Rows, int(c.Count))
	}
}

func (h *rowHistory) resolve(j joining, options spec.MergeOptions, reason string) {
	if j.schemaClashes || h.oneIn(5) {
		return
	}
	side, taken := spec.TakeSource, j.source
	if h.oneIn(2) {
		side, taken = spec.TakeTarget, j.target
	}
	h.logf("… refused; take the rows of the %s", side)
	options.Resolutions = []spec.Resolution{{Identifier: laketest.OrdersID, Take: side, Rows: true}}
	a := h.call(j, options)
	if !taken.table.keyed && reason == spec.ReasonRows {
		a.conflictsAs(spec.ReasonRows)
		return
	}
	h.seen["took rows"]++
	// A row that one side deleted may come back from the other, as a new row.
	for key := range j.conflicts {
		h.inserts[key.ID] += 2
	}
	h.checkMerged(j, a, j.taking(taken.table))
}

func (h *rowHistory) checkMerged(j joining, a attempt, want dictionary) {
	outcome := a.succeeds()
	require.False(h.T, j.schemaClashes && !j.base.table.disputed, "the schemas should conflict")
	ref := "@" + outcome.Hash
	h.checkTable(h.Metadata(ref), want)
	h.advance(ref, want, j.source)
	h.checkPublished(publication{outcome: outcome, before: j.target, base: j.base, source: j.source})
	if len(outcome.Changes) == 0 {
		return
	}
	h.countMerge(j, outcome.Changes[0].Resolution)
	h.mergedFiles = h.mergedFiles || !j.byRow
	// Without a key, a changed row may count as a new one.
	if j.byRow && (!h.mergedFiles || !j.base.sameTable(j.target)) {
		h.checkRowIDs(j.target, func(row sim.Row) bool {
			return h.inserts[row.ID] == 1 && (want.keyed || j.target.table.rows[row] != nil)
		})
	}
}

// countMerge notes what a merge has put to the test.
func (h *rowHistory) countMerge(j joining, resolution string) {
	base, source, target := j.base.table, j.source.table, j.target.table
	for event, happened := range map[string]bool{
		fmt.Sprint("merged by ", resolution): resolution != "",
		"merged one side":                    resolution == "",
		"fast-forward":                       j.fastForward,
		"criss-cross":                        j.base.ref == "",
		"merged cells":                       len(minus(h.table().sorted(), source.with(target.sorted()...).sorted())) > 0,
		"merged columns":                     source.columns != base.columns && target.columns != base.columns,
	} {
		if happened {
			h.seen[event]++
		}
	}
}
