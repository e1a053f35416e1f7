package merge_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func (l *lake) diff(from, to string) []spec.Change {
	l.T.Helper()
	diff, err := l.Diff(l.Ctx, spec.DiffQuery{From: from, To: to}, spec.Page{})
	l.OK(err)
	return diff.Changes
}

func (l *lake) totalBytes(at string) int64 {
	bytes, err := strconv.ParseInt(l.Metadata(at).Current().Summary()["total-files-size"], 10, 64)
	l.OK(err)
	return bytes
}

func TestADiffSaysWhatHappenedToATable(t *testing.T) {
	l := forked(t, 2)
	l.Write("dev",
		laketest.Overwrite(1, 5, 6, 7), laketest.AddIn(3, 8), laketest.AddIn(3, 9), sim.DeleteByPosition(sim.WithIDs(5, 6)),
		sim.AddColumn("note", "string", false), sim.DropColumn("region"), sim.AlterColumn("value", "name", "amount"),
		sim.AlterColumn("month", "type", "long"), sim.SetProperty("owner", "ann"))
	changes := l.diff("main", "dev")
	require.Len(t, changes, 1)
	require.Equal(t, []string{"owner"}, changes[0].Properties)

	details := changes[0].Details
	require.Equal(t, map[string]int{"overwrite": 1, "append": 2, "delete": 1}, details.Operations)
	// Each month's file of two rows has the same size, and February's has stayed.
	month := l.totalBytes("main") / 2
	added := spec.FileTotals{Rows: 3, Files: 3, Bytes: l.totalBytes("dev") - month, DeleteFiles: 1, DeleteRows: 2}
	require.Equal(t, added, details.Added)
	require.Equal(t, spec.FileTotals{Rows: 2, Files: 1, Bytes: month}, details.Removed)
	require.Equal(t, []string{"month=1", "month=3"}, details.Partitions)
	require.Equal(t, 2, details.PartitionCount)
	require.ElementsMatch(t, []spec.ColumnChange{
		{Name: "note", Change: spec.ChangeAdded, To: "string"},
		{Name: "region", Change: spec.ColumnDropped, From: "string"},
		{Name: "amount", Change: spec.ChangeRenamed, From: "value", To: "amount"},
		{Name: "month", Change: spec.ColumnRetyped, From: "int", To: "long"},
	}, details.Columns)

	back := l.diff("dev", "main")[0].Details
	require.Equal(t, []spec.FileTotals{details.Removed, details.Added}, []spec.FileTotals{back.Added, back.Removed})
}

func TestADiffTellsRenamedFromReplaced(t *testing.T) {
	l := forked(t, 2)
	l.RenameTable("dev", orders, "sales.renamed")
	from := laketest.ID(orders)
	changes := l.diff("main", "dev")
	require.Len(t, changes, 1)
	require.Equal(t, []any{laketest.ID("sales.renamed"), spec.ChangeRenamed, &from}, []any{
		changes[0].Identifier, changes[0].Change, changes[0].RenamedFrom,
	})

	l.Write("main", sim.ReplaceTable(sim.Rows(1, 5)...))
	require.True(t, l.diff("main^1", "main")[0].Details.Replaced)
	l.DropTable("main", orders)
	require.Equal(t, spec.ChangeDeleted, l.diff("main^1", "main")[0].Change)
	l.CreateTable("main", orders, 2)
	require.Equal(t, spec.ChangeAdded, l.diff("main^1", "main")[0].Change)
	require.True(t, l.diff("main^2", "main")[0].Details.Replaced)
}

func TestADiffFromTheMergeBaseLeavesOutWhatTheTargetDid(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5, 6))
	l.Write("dev", laketest.AddIn(1, 7))
	require.EqualValues(t, 2, l.diff("main", "dev")[0].Details.Removed.Rows)
	diff, err := l.Diff(l.Ctx, spec.DiffQuery{From: "main", To: "dev", MergeBase: true}, spec.Page{})
	require.NoError(t, err)
	require.EqualValues(t, 1, diff.Changes[0].Details.Added.Rows)
	require.Zero(t, diff.Changes[0].Details.Removed)
}

func TestADiffComesInPagesThatKeepARenameWhole(t *testing.T) {
	l := forked(t, 2)
	for i := range 4 {
		l.CreateTable("dev", fmt.Sprint("sales.t", i), 2)
	}
	l.RenameTable("dev", orders, "sales.z")
	var paged []spec.Change
	for page := (spec.Page{Size: 2}); ; {
		diff, err := l.Diff(l.Ctx, spec.DiffQuery{From: "main", To: "dev"}, page)
		require.NoError(t, err)
		require.LessOrEqual(t, len(diff.Changes), 2)
		paged, page.Token = append(paged, diff.Changes...), diff.NextPageToken
		if page.Token == "" {
			break
		}
	}
	require.Len(t, paged, 5)
	require.Equal(t, l.diff("main", "dev"), paged)
}

func TestADiffListsChangesToTheDefinition(t *testing.T) {
	l := forked(t, 2)
	l.Write("dev", sim.PartitionBy("region"), sim.SortBy("id"), sim.Upgrade(3), sim.Tag("audited"))
	require.Equal(t, []spec.DefinitionChange{
		{Part: spec.PartPartitioning, From: "month", To: "region"},
		{Part: spec.PartSortOrder, To: "id asc nulls-first"},
		{Part: spec.PartFormatVersion, From: "2", To: "3"},
		{Part: spec.PartTableRef, To: fmt.Sprint("tag audited at ", l.Metadata("dev").Current().ID)},
	}, l.diff("main", "dev")[0].Details.Definition)

	l.Write("dev", sim.AlterColumn("value", "doc", "In cents"))
	require.Equal(t, []spec.DefinitionChange{{Part: spec.PartColumnDetails}}, l.diff("dev^1", "dev")[0].Details.Definition)
}

func TestADiffLeavesOutATableThatDiffersOnlyInItsSnapshots(t *testing.T) {
	l := forked(t, 2)
	l.Write("dev", laketest.AddIn(1, 5), sim.Delete(sim.WithIDs(5)))
	require.Empty(t, l.diff("main", "dev"), "a draft came and went")

	l.Write("dev", laketest.AddIn(1, 6), laketest.Overwrite(2, 7), sim.AddColumn("note", "string", false))
	l.CreateTable("dev", "sales.returns", 2)
	l.WriteTo("dev", "sales.returns", laketest.Add(1), laketest.Add(2))
	l.MustMerge("dev", "main")
	require.Empty(t, l.diff("main", "dev"), "after the merge")
	l.expireOldSnapshots("main")
	require.Empty(t, l.diff("main", "dev"), "after expiry")
}

func TestADiffFromTheMergeBaseSkipsTheTablesThatASchemaOnlyBranchLeftAlone(t *testing.T) {
	l := forked(t, 2)
	l.OK(laketest.ErrorOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "empty", SchemaOnly: true})))
	fromBase := func(target, source string) []spec.Change {
		diff, err := l.Diff(l.Ctx, spec.DiffQuery{From: target, To: source, MergeBase: true}, spec.Page{})
		l.OK(err)
		return diff.Changes
	}
	require.Empty(t, fromBase("main", "empty"))
	require.True(t, l.diff("main", "empty")[0].Details.Emptied)

	l.CreateTable("empty", "sales.returns", 2)
	l.MustMerge("empty", "main")
	require.Empty(t, fromBase("empty", "main"), "the base is the emptied state now")
	l.Write("empty", laketest.AddIn(1, 5))
	require.EqualValues(t, 1, fromBase("main", "empty")[0].Details.Added.Rows)
}

func TestNothingDiffersAfterAMergeAFastForwardOrAnUndo(t *testing.T) {
	inVersions(t, 2, func(t *testing.T, version int) {
		l := forked(t, version)
		l.NewTag("start", "main")
		l.Write("dev", laketest.AddIn(1, 5, 6), sim.DeleteByPosition(sim.WithIDs(1, 5)), sim.Compact(sim.InMonths(1)),
			laketest.AddIn(2, 7, 8), sim.DeleteByEquality(sim.Rows(2, 7)...))
		l.MustMerge("dev", "main")
		require.Empty(t, l.diff("main", "dev"), "after a merge")

		l.Write("main", laketest.AddIn(3, 9))
		l.Write("dev", laketest.AddIn(3, 10))
		l.MustMerge("dev", "main")
		l.fastForward("dev", "", byDefault).succeeds()
		require.Empty(t, l.diff("main", "dev"), "after a union and a fast-forward")
		require.Equal(t, spec.StatusUpToDate, l.MustMerge("dev", "main").Status)

		l.reset("main", "start").succeeds()
		require.Empty(t, l.diff("main", "start"), "after a reset")
	})
}
