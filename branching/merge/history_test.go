package merge_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

var branchNames = []string{"main", "a", "b", "c"}

// history is one random life of a table on several branches, in a lake and in the model.
type history struct {
	*lake
	profile
	heads    map[string]*version
	versions []*version
	lastID   int64
	log      []string
	seen     map[string]int

	// Each step has random numbers and a branch of its own, so that it does much the same when others are left out.
	random *rand.Rand
	on     string
}

func (h *history) begin(formatVersion int) {
	h.CreateNamespace("main", "sales")
	// The unpartitioned spec that the table starts with is for global deletes.
	h.CreateTable("main", orders, formatVersion)
	h.Write("main", sim.PartitionBy("month"))
	first := &version{rows: rowSet{}}
	for month := range int32(len(branchNames) - 1) {
		rows := h.newRows(month+1, 2)
		h.Write("main", sim.Append(rows...))
		first.rows = first.rows.with(rows...)
	}
	first.ref, h.versions, h.heads = h.HeadRef("main"), []*version{first}, map[string]*version{"main": first}
	for _, name := range branchNames[1:] {
		h.NewBranch(name, "main")
		h.heads[name] = first
	}
}

func (h *history) step(seed uint64, choices steps) {
	h.random = rand.New(rand.NewPCG(seed, 0))
	h.on = pick(h, branchNames)
	pick(h, choices)(h)
}

func pick[T any](h *history, from []T) T { return from[h.random.IntN(len(from))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func (h *history) logf(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf("#%d %s: ", len(h.versions), h.on)+fmt.Sprintf(format, args...))
}

func (h *history) rows() rowSet { return h.heads[h.on].rows }

// arriveAt checks the branch against the model, and records its new commit if it has one.
func (h *history) arriveAt(rows rowSet, otherParents ...*version) {
	got := []sim.Row{}
	for _, row := range h.Scan(h.on, orders) {
		got = append(got, row.Row)
	}
	require.Equal(h.T, fmt.Sprint(rows.sorted()), fmt.Sprint(got), "rows were lost, doubled or brought back")
	h.record(rows, otherParents...)
}

func (h *history) record(rows rowSet, otherParents ...*version) {
	if ref := h.HeadRef(h.on); ref != h.heads[h.on].ref {
		h.heads[h.on] = &version{ref: ref, rows: rows, parents: append([]*version{h.heads[h.on]}, otherParents...)}
		h.versions = append(h.versions, h.heads[h.on])
	}
}

// pickSource returns another branch's head or, for criss-cross histories, an older commit.
func (h *history) pickSource() (source *version, name string) {
	name = pick(h, slices.DeleteFunc(slices.Clone(branchNames), func(name string) bool { return name == h.on }))
	source = h.heads[name]
	if h.oneIn(3) && len(source.parents) > 0 {
		source, name = source.parents[0], name+"^1"
	}
	return source, fmt.Sprintf("%s (#%d)", name, slices.Index(h.versions, source))
}

// forkStep starts a branch afresh. Without it, the branches soon differ in ways that no merge can bridge.
func (h *history) forkStep() {
	if h.on == "main" || h.ownMonthOnly {
		return
	}
	from, name := h.pickSource()
	h.logf("start again from %s", name)
	h.OK(h.DeleteBranch(h.Ctx, h.on, ""))
	h.NewBranch(h.on, from.ref)
	h.heads[h.on] = from
}

func (h *history) mergeStep()       { h.join(false) }
func (h *history) fastForwardStep() { h.join(true) }

func (h *history) join(fastForward bool) {
	source, name := h.pickSource()
	target, options := h.heads[h.on], pick(h, h.strategies)
	h.logf("merge %s, fast-forward=%t, %v", name, fastForward, options)
	call := func(options spec.MergeOptions) attempt {
		if fastForward {
			return h.fastForward(h.on, source.ref, options)
		}
		return h.merge(source.ref, h.on, options)
	}
	want, a := merged(source, target).rows, call(options)
	if a.err != nil {
		if message := a.conflicts()[0].Message; !h.excuses(message) {
			require.Fail(h.T, "the merge should not conflict", message)
		}
		h.seen["conflict"]++
		if options, want = h.resolve(a.conflicts()[0], options, want, source); want == nil {
			return
		}
		a = call(options)
		if a.err != nil && options.Resolutions[0].Partitions != nil {
			a.conflicts()
			return
		}
		h.seen[fmt.Sprint("resolution by partition: ", options.Resolutions[0].Partitions != nil)]++
	}
	outcome := a.succeeds()
	h.arriveAt(want, source)
	// Under other specs, rows of one month can be in partitions that are apart.
	if options.Resolutions == nil && (!h.evolves || options.Granularity != spec.GranularityPartition) {
		require.False(h.T, mustConflict(source, target, options), "the strategy forbids this merge")
	}
	if len(mergeBases(source, target)) > 1 {
		h.seen["criss-cross"]++
	}
	for _, change := range outcome.Changes {
		h.seen[change.Resolution]++
		combined := change.Resolution == spec.ResolvedByUnion || change.Resolution == spec.ResolvedByPartition
		if !fastForward && (combined || !h.mayConflict) {
			h.checkCombined(target, change.Resolution == spec.ResolvedByUnion, outcome)
		}
	}
}

// excuses reports whether the profile allows for an obstacle.
// Updates of new rows on v3 store ids that cannot be carried over.
func (h *history) excuses(obstacle string) bool {
	return h.mayConflict || h.ownMonthOnly && strings.Contains(obstacle, "row ids")
}

// resolve returns options that settle the conflict with the rows that they should give, or no rows to leave it be.
func (h *history) resolve(
	c spec.Conflict, options spec.MergeOptions, mergedRows rowSet, source *version,
) (spec.MergeOptions, rowSet) {
	side := pick(h, []string{spec.TakeSource, spec.TakeTarget})
	taken := map[string]rowSet{spec.TakeSource: source.rows, spec.TakeTarget: h.rows()}[side]
	var months []int32
	for _, partition := range c.Partitions {
		var month int32
		if _, err := fmt.Sscanf(partition, "month=%d", &month); err == nil && partition == fmt.Sprint("month=", month) {
			months = append(months, month)
		}
	}
	switch {
	case !h.mayConflict:
	case len(months) > 0 && len(months) == len(c.Partitions) && options.Granularity == spec.GranularityPartition &&
		!h.oneIn(4):
		h.logf("… refused; take %v of the %s", c.Partitions, side)
		clashing := sim.InMonths(months...)
		return taking(options, side, c.Partitions...), mergedRows.without(clashing).with(taken.only(clashing)...)
	case h.oneIn(2):
		h.logf("… refused; take the %s", side)
		return taking(options, side), taken
	}
	h.logf("… refused")
	return options, nil
}

// checkCombined checks what the target's readers and writers rely on, and a scan does not show.
func (h *history) checkCombined(target *version, union bool, outcome *spec.Outcome) {
	if i := slices.Index(warningCodes(outcome), spec.WarningHistoryReplaced); i >= 0 {
		require.True(h.T, h.excuses(outcome.Warnings[i].Message), outcome.Warnings[i].Message)
		return
	}
	before := h.Metadata(target.ref)
	if _, err := h.Engine.AppendedSince(h.Metadata(h.on), before.Current()); !h.expires || union {
		h.OK(err)
		h.requireHistoryKept(h.on, before)
	}
	if !union {
		return
	}
	old := map[sim.Row]int64{}
	for _, row := range h.Scan(target.ref, orders) {
		old[row.Row] = row.RowID
	}
	var gained []int64
	for _, row := range h.Scan(h.on, orders) {
		if rowID, kept := old[row.Row]; !kept {
			gained = append(gained, row.ID)
		} else if rowID >= 0 {
			require.Equal(h.T, rowID, row.RowID, "the row id of %v", row.Row)
		}
	}
	if !h.expires && !h.mayConflict {
		require.Equal(h.T, gained, h.appendedSince(h.on, before), "what an incremental reader gets")
	}
}

func (h *history) pickVersion() (*version, int) {
	i := len(h.versions) - 1 - h.random.IntN(min(len(h.versions), 8))
	return h.versions[i], i
}

func (h *history) restoreStep() {
	from, number := h.pickVersion()
	if h.oneIn(3) {
		h.logf("reset to #%d", number)
		h.reset(h.on, from.ref).succeeds()
	} else {
		h.logf("restore from #%d", number)
		h.restoreFrom(h.on, from.ref).succeeds()
	}
	h.seen["restore"]++
	h.arriveAt(from.rows)
}

func (h *history) rollBackStep() {
	ancestors := sim.History(h.Metadata(h.on))
	back := min(len(ancestors)-1, 1+h.random.IntN(2))
	h.logf("roll back %d snapshots", back)
	want := h.rowsOf(ancestors[back])
	if h.oneIn(2) {
		h.Write(h.on, sim.SetCurrent(ancestors[back].ID))
	} else {
		h.restore(h.on, spec.RestoreTableRequest{SnapshotID: &ancestors[back].ID}).succeeds()
	}
	h.arriveAt(want)
}

func (h *history) rowsOf(s *iceberg.Snapshot) rowSet {
	scanned, err := h.Engine.ScanSnapshot(s)
	h.OK(err)
	rows := rowSet{}
	for _, row := range scanned {
		rows[row.ID] = row.Row
	}
	return rows
}

func (h *history) pickStep() {
	commit, number := h.pickVersion()
	if len(commit.parents) == 0 {
		return
	}
	from, to, verb, call := commit.parents[0], commit, "cherry-pick", h.cherryPick
	if h.oneIn(2) {
		from, to, verb, call = to, from, "revert", h.revert
	}
	h.logf("%s #%d", verb, number)
	if a := call(h.on, commit.ref); a.err != nil {
		a.conflicts()
		return
	}
	if want := threeWay(from.rows, to.rows, h.rows()); !maps.Equal(want, h.rows()) {
		h.seen[verb]++
	}
	h.arriveAt(threeWay(from.rows, to.rows, h.rows()))
}
