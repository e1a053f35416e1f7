package merge_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

var rowByRow = spec.MergeOptions{Granularity: spec.GranularityRow}

func setValue(value int64, ids ...int64) sim.Operation { return sim.Update(sim.WithIDs(ids...), value) }

// values returns the value of each row of orders, by id.
func (l *lake) values(at string) map[int64]int64 {
	values := map[int64]int64{}
	for _, row := range l.Scan(at, orders) {
		require.NotContains(l.T, values, row.ID)
		values[row.ID] = row.Value
	}
	return values
}

// twoUpdates returns a lake whose sides have updated different rows of one file.
func twoUpdates(t *testing.T, before ...sim.Operation) *lake {
	l := forked(t, 2, append(before, keyedByID)...)
	l.Write("main", setValue(7, 1))
	l.Write("dev", setValue(8, 2))
	return l
}

func TestTheStrategyComesFromTheRequestThenTheTableThenTheRule(t *testing.T) {
	t.Parallel()
	property := func(granularity string) sim.Operation {
		return sim.SetProperty("icefork.merge.granularity", granularity)
	}
	withRule := func(l *lake, tables string) *lake {
		l.MustSetRules("main", spec.Rules{MergeDefaults: []spec.MergeDefault{{Tables: tables, Granularity: "row"}}})
		return l
	}
	withRule(twoUpdates(t), "sales.*").merge("dev", "main", byDefault).succeeds()
	withRule(twoUpdates(t), "marts.*").merge("dev", "main", byDefault).clashes()
	withRule(twoUpdates(t, property("table")), "sales.*").merge("dev", "main", byDefault).clashes()
	twoUpdates(t, property(" Row")).merge("dev", "main", byDefault).succeeds()
	twoUpdates(t, property("row")).fastForward("dev", "main", byDefault).succeeds()
	twoUpdates(t, property("row")).merge("dev", "main", partitionOrUnion).clashes()

	mistyped := twoUpdates(t, property("rows")).merge("dev", "main", byDefault)
	mistyped.fails(fault.BadRequest)
	require.ErrorContains(t, mistyped.err, `sales.orders: the table property icefork.merge.granularity is table, `)
}

func TestAConflictNamesTheGranularityWorthTrying(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		one, other sim.Operation
		options    spec.MergeOptions
		try        string
	}{
		{setValue(7, 1), setValue(8, 3), byDefault, spec.GranularityPartition},
		{setValue(7, 1), setValue(8, 2), byDefault, spec.GranularityRow},
		{setValue(7, 1), setValue(8, 2), partitionOrUnion, spec.GranularityRow},
		{sim.AddColumn("a", "int", false), sim.AddColumn("b", "int", false), byDefault, spec.GranularityRow},
		{sim.AddColumn("a", "int", false), sim.AddColumn("a", "long", false), byDefault, ""},
		{laketest.Add(5), laketest.Add(6), tableOrFail, ""},
		{sim.ReplaceTable(sim.Rows(1, 5)...), setValue(8, 2), byDefault, ""},
		{sim.SetProperty("k", "1"), sim.SetProperty("k", "2"), byDefault, ""},
	} {
		l := forked(t, 2, keyedByID)
		l.Write("main", c.one)
		l.Write("dev", c.other)
		require.Equal(t, c.try, l.merge("dev", "main", c.options).conflicts()[0].TryGranularity)
		if c.try != "" {
			l.merge("dev", "main", spec.MergeOptions{Granularity: c.try}).succeeds()
		}
	}
}

func TestARowConflictShowsItsRowsAndCanBeResolved(t *testing.T) {
	t.Parallel()
	for _, fastForwards := range []bool{false, true} {
		for side, want := range map[string]map[int64]int64{
			spec.TakeSource: {1: 8, 2: 8, 4: 7},
			spec.TakeTarget: {1: 7, 2: 8, 3: 7, 4: 7},
		} {
			l := forked(t, 3, keyedByID)
			l.Write("main", setValue(7, 1, 3, 4))
			l.Write("dev", setValue(8, 1, 2), sim.Delete(sim.WithIDs(3)))
			try := func(options spec.MergeOptions) attempt {
				if fastForwards {
					return l.fastForward("main", "dev", options)
				}
				return l.merge("dev", "main", options)
			}
			found := try(rowByRow).conflictsAs(spec.ReasonRows)
			require.EqualValues(t, 2, found.Count)
			shown, err := json.Marshal(found.Rows)
			l.OK(err)
			row := func(id, month, value string) string {
				return `{"id": ` + id + `, "month": ` + month + `, "region": "", "value": ` + value + `}`
			}
			var got, meant []any
			l.OK(json.Unmarshal(shown, &got))
			l.OK(json.Unmarshal([]byte(`[
				{"key": {"id": 1}, "columns": ["value"], "base": `+row("1", "1", "0")+`, "source": `+row("1", "1", "8")+`,
					"target": `+row("1", "1", "7")+`},
				{"key": {"id": 3}, "columns": ["value"], "base": `+row("3", "2", "0")+`, "target": `+row("3", "2", "7")+`}
			]`), &meant))
			require.ElementsMatch(t, meant, got)

			resolution := spec.Resolution{Identifier: laketest.ID(orders), Take: side, Rows: true}
			outcome := try(spec.MergeOptions{Resolutions: []spec.Resolution{resolution}}).succeeds()
			require.Equal(t, want, l.values("main"))
			require.Equal(t, spec.ResolvedByRow, outcome.Changes[0].Resolution)
			require.Len(t, outcome.Warnings, 1)
			requireDiscarded(t, outcome, 2, 0)
			require.NotEqual(t, side, outcome.Warnings[0].Side)
		}
	}
}

func TestAResolutionOfRowsStandsAlone(t *testing.T) {
	l, id := twoUpdates(t), laketest.ID(orders)
	rows := spec.Resolution{Identifier: id, Take: spec.TakeSource, Rows: true}
	for _, resolutions := range [][]spec.Resolution{
		{rows, {Identifier: id, Take: spec.TakeTarget, Rows: true}},
		{rows, {Identifier: id, Take: spec.TakeSource}},
		{{Identifier: id, Take: spec.TakeSource}, rows},
		{{Identifier: id, Take: spec.TakeSource, Rows: true, Partitions: []string{"month=1"}}},
		{{Identifier: spec.Identifier{Namespace: id.Namespace}, Take: spec.TakeSource, Rows: true}},
	} {
		l.merge("dev", "main", spec.MergeOptions{Resolutions: resolutions}).fails(fault.BadRequest)
	}
}

func TestAMergeByRowWritesOnlyWhatItMust(t *testing.T) {
	l := forked(t, 2, keyedByID)
	l.Write("main", setValue(7, 1))
	l.Write("dev", setValue(8, 3), valued(1, 8, 5))
	before := l.dataFiles()
	l.merge("dev", "main", rowByRow).succeeds()
	require.Equal(t, map[int64]int64{1: 7, 2: 0, 3: 8, 4: 0, 5: 8}, l.values("main"))
	require.Equal(t, before, l.dataFiles())
}

func TestAMergeByRowThatIsNotMadeWritesNothing(t *testing.T) {
	l := twoUpdates(t)
	before, head := l.dataFiles(), l.Head("main")
	outcome, err := l.Merge(l.Ctx, "main", spec.MergeRequest{
		Source: "dev", MergeOptions: rowByRow, CommitOptions: spec.CommitOptions{DryRun: true},
	})
	l.OK(err)
	require.Equal(t, spec.ResolvedByRow, outcome.Changes[0].Resolution)
	require.Equal(t, head, l.Head("main"))

	l.RowWorkLimit = 100
	tooLarge := l.merge("dev", "main", rowByRow)
	tooLarge.fails(fault.TooLarge)
	require.ErrorContains(t, tooLarge.err, "--row-work-limit")
	require.ErrorContains(t, tooLarge.err, "Spark")
	require.Equal(t, before, l.dataFiles())
}

func TestAMergeByRowThatLosesARaceReadsOnlyTheNewFiles(t *testing.T) {
	l := twoUpdates(t)
	l.Write("dev", valued(1, 8, 6))
	var putBack func()
	var files int
	_, err := l.mergeWhile(rowByRow, func(attempt int) {
		if attempt == 0 {
			putBack = l.hideDataFiles()
			l.Replica().Write("main", valued(1, 9, 5, 7))
			files = len(l.dataFiles())
		}
	})
	l.OK(err)
	require.Len(t, l.dataFiles(), files, "the first attempt's files are used again")
	putBack()
	require.Equal(t, map[int64]int64{1: 7, 2: 8, 3: 0, 4: 0, 5: 9, 6: 8, 7: 9}, l.values("main"))
}

func TestAMergeByRowHoldsNoLockDuringLongReads(t *testing.T) {
	l := twoUpdates(t)
	l.Write("dev", valued(1, 8, 1000))
	var many []int64
	for id := range int64(100) {
		many = append(many, 100+id, 2000+id)
	}
	_, err := l.mergeWhile(rowByRow, func(attempt int) {
		// The second write would wait for ever if the merge still had the lock of its first attempt.
		switch attempt {
		case 0:
			l.Write("main", valued(1, 9, many...).RowsPerFile(2))
		case 1:
			l.Write("main", setValue(9, 3))
		}
	})
	l.OK(err)
	require.Subset(t, l.values("main"), map[int64]int64{1: 7, 2: 8, 3: 9, 100: 9, 1000: 8})
}

func TestAnUpdatedRowKeepsItsRowIDWithoutAKey(t *testing.T) {
	l := forked(t, 3)
	rowIDs := func() map[int64]int64 {
		ids := map[int64]int64{}
		for _, row := range l.Scan("main", orders) {
			ids[row.ID] = row.RowID
		}
		return ids
	}
	before := rowIDs()
	l.Write("main", setValue(7, 1))
	l.Write("dev", setValue(8, 2), sim.Edit(sim.WithIDs(3), func(row *sim.Row) { row.Month = 1 }))
	l.merge("dev", "main", rowByRow).succeeds()
	require.Equal(t, before, rowIDs())
}

func TestAfterAMergeOfCellsOtherBranchesMergeByRow(t *testing.T) {
	l := forked(t, 2, keyedByID)
	l.NewBranch("other", "main", setValue(9, 3))
	l.Write("main", setValue(7, 1))
	l.Write("dev", sim.Edit(sim.WithIDs(1), func(row *sim.Row) { row.Region = "east" }))
	l.merge("dev", "main", rowByRow).succeeds()
	found := l.merge("other", "main", partitionOrUnion).clashes()
	require.Equal(t, "merged clashing changes into it", found.Target)
	require.Equal(t, spec.GranularityRow, found.TryGranularity)
	l.merge("other", "main", rowByRow).succeeds()
	require.Equal(t, map[int64]int64{1: 7, 2: 0, 3: 9, 4: 0}, l.values("main"))
}

func TestADoubledKeyOnOneSideCostsNoOtherRowItsID(t *testing.T) {
	l := forked(t, 2, keyedByID)
	l.Write("main", sim.Upgrade(3), laketest.AddIn(2, 5))
	l.Write("dev", setValue(8, 1), laketest.AddIn(1, 2))
	l.merge("main", "dev", rowByRow).succeeds()
	isFirst := func(row sim.ScannedRow) bool { return row.ID == 1 }
	before := l.Scan("main", orders)
	l.merge("dev", "main", rowByRow).gives(1, 2, 2, 3, 4, 5)
	after := l.Scan("main", orders)
	require.Equal(t, before[slices.IndexFunc(before, isFirst)].RowID, after[slices.IndexFunc(after, isFirst)].RowID)
}
