package merge_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func (l *lake) rowsByID(at string) map[int64]sim.ScannedRow {
	rows := map[int64]sim.ScannedRow{}
	for _, row := range l.Scan(at, orders) {
		rows[row.ID] = row
	}
	return rows
}

// removedSince returns the files with a DELETED entry in the snapshots that follow older's, as a retrying engine looks
// for them.
func (l *lake) removedSince(at string, older *iceberg.Table) (paths []string) {
	for _, s := range sim.History(l.Metadata(at)) {
		if s.ID == older.Current().ID {
			break
		}
		entries, err := l.Engine.Entries(s)
		l.OK(err)
		for _, entry := range entries {
			if entry.Status == icebergo.EntryStatusDELETED && entry.SnapshotID == s.ID {
				require.Equal(l.T, iceberg.OperationOverwrite, s.Operation())
				paths = append(paths, entry.Path)
			}
		}
	}
	return paths
}

func TestAUnionIsAPlainAppendOnTheTarget(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := forked(t, version)
		l.Write("main", laketest.AddIn(1, 5), laketest.AddIn(1, 6), laketest.AddIn(2, 7))
		l.Write("dev", laketest.AddIn(1, 8), laketest.AddIn(3, 9).MergingManifests(), compact)
		before, old := l.Metadata("main"), l.rowsByID("main")
		outcome := l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8, 9)
		require.Equal(t, spec.ResolvedByUnion, outcome.Changes[0].Resolution)
		require.Empty(t, outcome.Warnings)

		l.requireHistoryKept("main", before)
		require.Equal(t, []int64{8, 9}, l.appendedSince("main", before))
		require.Empty(t, l.removedSince("main", before))
		summary := l.Metadata("main").Current().Summary()
		require.Equal(t, iceberg.OperationAppend, summary["operation"])
		require.Equal(t, "2", summary["added-records"])

		rows := l.rowsByID("main")
		for id, row := range old {
			require.Equal(t, row, rows[id], "the target's rows keep their files, ids and sequence numbers")
		}
		if version >= 2 {
			require.Greater(t, rows[8].Sequence, before.LastSequenceNumber)
			require.Greater(t, rows[9].Sequence, rows[8].Sequence)
		}
		if version >= 3 {
			require.GreaterOrEqual(t, min(rows[8].RowID, rows[9].RowID), before.NextRowID)
		}
		l.Write("main", laketest.AddIn(1, 10))
		l.RequireRows("main", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	})
}

func TestAUnionIntoATableWithoutSnapshots(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := emptyLake(t)
		l.CreateNamespace("main", "sales")
		l.CreateTable("main", orders, version)
		l.NewBranch("a", "main")
		l.NewBranch("b", "main")
		l.Write("main", sim.SetProperty("k", "v"))
		l.Write("a", laketest.AddIn(1, 1))
		l.Write("b", laketest.AddIn(1, 2), compact)
		l.merge("a", "main", byDefault).gives(1)
		l.merge("b", "main", byDefault).gives(1, 2)
		l.merge("main", "a", byDefault).gives(1, 2)
	})
}

func TestAnExpiredCompactionIsUndoneToo(t *testing.T) {
	l := forked(t, 3)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6), compact, laketest.AddIn(1, 7), sim.Expire(1))
	before := l.Metadata("main")
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7)
	require.Equal(t, []int64{6, 7}, l.appendedSince("main", before))
}

func TestARemovalMakesAnOverwriteWithDeletedEntries(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := forked(t, version)
		l.Write("main", laketest.AddIn(2, 5))
		l.Write("dev", laketest.Overwrite(1, 6))
		before, january := l.Metadata("main"), l.rowsByID("main")[1].File()
		require.Equal(t, spec.ResolvedByPartition,
			l.merge("dev", "main", partitionOrFail).gives(3, 4, 5, 6).Changes[0].Resolution)
		require.Equal(t, []string{january}, l.removedSince("main", before))
		require.Empty(t, l.appendedSince("main", before))
	})
}

func TestAnOverwriteThatRemovesNothingIsStillAnOverwrite(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(2, 5))
	l.Write("dev", laketest.Overwrite(3, 6))
	l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6)
	require.Equal(t, iceberg.OperationOverwrite, l.Metadata("main").Current().Operation())
}

func TestVectorsInOneFileAreToldApart(t *testing.T) {
	l := forked(t, 3, laketest.AddIn(1, 5, 6), sim.DeleteByPosition(sim.WithIDs(1, 3, 5)))
	l.Write("main", sim.DeleteByPosition(sim.WithIDs(4)))
	l.Write("dev", sim.DeleteByPosition(sim.WithIDs(2)))
	l.merge("dev", "main", partitionOrFail).gives(6)
	require.Equal(t, "3", l.Metadata("main").Current().Summary()["total-delete-files"])
}

func TestNewFilesKeepTheirOrderAboveTheTargets(t *testing.T) {
	inVersions(t, 2, func(t *testing.T, version int) {
		l := forked(t, version)
		l.Write("main", laketest.AddIn(2, 5), laketest.AddIn(2, 6), laketest.AddIn(2, 7), laketest.AddIn(2, 8),
			laketest.AddIn(2, 9))
		again := sim.Row{ID: 1, Month: 1, Value: 7}
		l.Write("dev", laketest.AddIn(1, 10, 11), sim.DeleteByEquality(sim.Rows(1, 1, 10, 12)...), sim.Append(again),
			laketest.AddIn(1, 12),
			sim.Upsert(sim.Rows(1, 2)...))
		before := l.Metadata("main")
		l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12)
		rows := l.rowsByID("main")
		require.Equal(t, again, rows[1].Row)
		require.Greater(t, rows[11].Sequence, before.LastSequenceNumber)
	})
}

func TestACompactedFileStaysBelowAnOlderEqualityDelete(t *testing.T) {
	inVersions(t, 2, func(t *testing.T, version int) {
		l := forked(t, version, sim.DeleteByEquality(sim.Rows(1, 1)...), laketest.AddIn(1, 5, 6))
		l.Write("main", laketest.AddIn(2, 7))
		// The compaction read the table before the delete, so its file still holds row 1.
		l.Write("dev", sim.Compact(sim.InMonths(1)).PlannedAt(l.Metadata("dev^2")), sim.DeleteByPosition(sim.WithIDs(5)))
		l.merge("dev", "main", partitionOrFail).gives(2, 3, 4, 6, 7)
	})
}

func TestAnOldDeleteNeverReachesRowsThatAUnionAdds(t *testing.T) {
	l := forked(t, 2, sim.DeleteByEquality(sim.Rows(1, 1, 5, 6)...))
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6), compact)
	l.merge("dev", "main", byDefault).gives(2, 3, 4, 5, 6)
}

func TestADeleteStillAppliesAfterTheOtherSideCompactedItsPartition(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		for _, version := range []int{2, 3} {
			l := forked(t, version, laketest.AddIn(1, 5, 6), sim.DeleteByPosition(sim.WithIDs(5)),
				sim.DeleteByEquality(sim.Rows(1, 2)...))
			l.Write("main", compact.WithNewSequence())
			l.Write("dev", sim.DeleteByEquality(sim.Rows(1, 1)...))
			l.merge(source, target, partitionOrFail).gives(3, 4, 6)
		}
	})
}

func TestAnUpdateOfOldRowsKeepsTheirIDs(t *testing.T) {
	for _, update := range (ops{
		sim.Update(sim.WithIDs(1), 9), sim.UpdateByPosition(sim.WithIDs(1), 9),
		sim.Update(sim.WithIDs(1), 9).WithoutStatistics(),
	}) {
		l := forked(t, 3)
		old := l.rowsByID("main")
		l.Write("main", laketest.AddIn(2, 5))
		l.Write("dev", update)
		l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5)
		rows := l.rowsByID("main")
		require.EqualValues(t, 9, rows[1].Value)
		require.Equal(t, []int64{old[1].RowID, old[2].RowID}, []int64{rows[1].RowID, rows[2].RowID})
	}
}

func TestAFileThatStoresNewRowIDsIsRewritten(t *testing.T) {
	for _, update := range (ops{
		sim.Update(sim.WithIDs(6), 9), sim.UpdateByPosition(sim.WithIDs(6), 9),
		sim.Update(sim.WithIDs(6), 9).WithoutStatistics(),
	}) {
		l := forked(t, 3)
		l.Write("main", laketest.AddIn(2, 5))
		l.Write("dev", laketest.AddIn(1, 6, 7), update)
		ids := l.rowIDs("main")
		l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6, 7)
		require.Subset(t, l.rowIDs("main"), ids)
		require.Len(t, slices.Compact(slices.Sorted(maps.Values(l.rowIDs("main")))), 7)
	}
}

func TestOneSideMayEvolveTheTable(t *testing.T) {
	for name, c := range map[string]struct {
		evolve sim.Operation
		of     func(*iceberg.Table) any
	}{
		"a new column": {sim.AddColumn("note", "string", false), func(t *iceberg.Table) any {
			return []any{t.Schema().Columns(), t.LastColumnID}
		}},
		"a renamed column": {sim.AlterColumn("value", "name", "amount"), func(t *iceberg.Table) any {
			return t.Schema().Columns()
		}},
		"a partition spec": {sim.PartitionBy("month", "region"), func(t *iceberg.Table) any {
			return []int{t.DefaultSpecID, t.LastPartitionID}
		}},
		"a sort order":     {sim.SortBy("id"), func(t *iceberg.Table) any { return t.DefaultSortOrderID }},
		"a format version": {sim.Upgrade(3), func(t *iceberg.Table) any { return t.FormatVersion }},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, source, target string) {
				l := forked(t, 1)
				l.Write("main", laketest.AddIn(1, 5))
				l.Write("dev", c.evolve, laketest.AddIn(1, 6))
				l.merge(source, target, byDefault).gives(1, 2, 3, 4, 5, 6)
				require.Equal(t, c.of(l.Metadata("dev")), c.of(l.Metadata(target)))
				require.NotEqual(t, c.of(l.Metadata("main^2")), c.of(l.Metadata(target)))
			})
		})
	}
}

func TestTheSameEvolutionOnBothSidesMerges(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", sim.AddColumn("note", "string", false), sim.Upgrade(3), laketest.AddIn(1, 5))
	l.Write("dev", sim.AddColumn("note", "string", false), sim.Upgrade(3), laketest.AddIn(1, 6))
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6)
}

func TestEvolutionsThatConflict(t *testing.T) {
	column := func(name string) sim.Operation { return sim.AddColumn(name, "int", false) }
	for name, sides := range map[string][2]ops{
		"two new columns":                 {{column("a")}, {column("b")}},
		"a column that was dropped again": {{column("a"), laketest.AddIn(1, 5), sim.DropColumn("a")}, {column("b")}},
		"two specs":                       {{sim.PartitionBy("region")}, {sim.PartitionBy("value")}},
		"a spec that was undone": {
			{sim.PartitionBy("region"), sim.PartitionBy("month")}, {sim.PartitionBy("value")},
		},
		"two sort orders":                        {{sim.SortBy("id")}, {sim.SortBy("value")}},
		"a new required column":                  {{sim.AddColumn("a", "int", true)}, {laketest.AddIn(1, 5)}},
		"a column made required":                 {{sim.AlterColumn("value", "required", true)}, {laketest.AddIn(1, 5)}},
		"a spec on a dropped column":             {{sim.DropColumn("region")}, {sim.PartitionBy("region")}},
		"a sort order on a dropped column":       {{sim.DropColumn("region")}, {sim.SortBy("region")}},
		"a column with a partition field's name": {{column("id_bucket_2")}, {sim.PartitionBy("bucket[2](id)")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := forked(t, 2)
			l.Write("main", sides[0]...)
			l.Write("dev", sides[1]...)
			l.merge("dev", "main", partitionOrUnion).conflictsAs(spec.ReasonSchema)
			l.merge("main", "dev", partitionOrUnion).conflictsAs(spec.ReasonSchema)
		})
	}
}

func TestFilesFollowAPromotedPartitionColumn(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", sim.AlterColumn("month", "type", "long"))
		l.Write("dev", sim.DeleteByPosition(sim.WithIDs(1)), laketest.AddIn(2, 5))
		l.merge(source, target, partitionOrFail).gives(2, 3, 4, 5)
	})
}

func TestAPositionDeleteFileCannotEnterAV3Table(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", sim.Upgrade(3), laketest.AddIn(2, 5))
	l.Write("dev", sim.DeleteByPosition(sim.WithIDs(1)))
	l.merge("dev", "main", partitionOrFail).conflictsAs(spec.ReasonSchema)
}

func TestPropertiesAndRefsMergeKeyByKey(t *testing.T) {
	l := forked(t, 3, sim.SetProperty("removed", "1"), sim.Tag("old"))
	l.Write("main", laketest.AddIn(1, 5), sim.SetProperty("a", "1"), sim.Tag("ours"))
	l.Write("dev", laketest.AddIn(1, 6), sim.SetProperty("b", "2"), sim.RemoveProperty("removed"), sim.Tag("theirs"),
		sim.RemoveRef("old"), laketest.AddIn(1, 7).OnBranch("audit"))
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6)

	table := l.Metadata("main")
	require.Subset(t, table.Properties, laketest.Pairs("a", "1", "b", "2"))
	require.NotContains(t, table.Properties, "removed")
	require.NotContains(t, table.Refs, "old")
	for name, ids := range map[string][]int64{
		"ours": {1, 2, 3, 4, 5}, "theirs": {1, 2, 3, 4, 6}, "audit": {1, 2, 3, 4, 6, 7},
	} {
		rows, err := l.Engine.ScanSnapshot(table.Snapshot(table.Refs[name].SnapshotID))
		require.NoError(t, err)
		require.Equal(t, ids, sim.IDs(rows), name)
	}
	l.Write("main", laketest.AddIn(1, 8).OnBranch("audit"), sim.Upsert(sim.Rows(1, 7)...).OnBranch("audit"))
	l.Write("main", sim.SetCurrent(l.Metadata("main").Refs["audit"].SnapshotID))
	l.RequireRows("main", 1, 2, 3, 4, 6, 7, 8)
}

func TestAKeySetTwoWaysConflicts(t *testing.T) {
	for _, sides := range [][2]ops{
		{{sim.SetProperty("k", "1")}, {sim.SetProperty("k", "2")}},
		{{sim.RemoveProperty("k")}, {sim.SetProperty("k", "2")}},
		{{laketest.AddIn(1, 5), sim.Tag("t")}, {laketest.AddIn(1, 6), sim.Tag("t")}},
	} {
		l := forked(t, 2, sim.SetProperty("k", "0"))
		l.Write("main", sides[0]...)
		l.Write("dev", sides[1]...)
		l.merge("dev", "main", byDefault).conflictsAs(spec.ReasonProperties)
	}
}

func TestAppendsAreTracedThroughARenameAndOtherBranches(t *testing.T) {
	l := forked(t, 3)
	l.NewBranch("side", "dev")
	l.Write("main", laketest.AddIn(1, 5), compact, sim.Expire(1))
	l.Write("side", laketest.AddIn(1, 6), compact)
	l.Write("dev", laketest.AddIn(1, 7))
	l.merge("side", "dev", byDefault).succeeds()
	l.RenameTable("dev", orders, "sales.renamed")
	l.WriteTo("dev", "sales.renamed", laketest.AddIn(1, 8), compact, sim.Expire(1))
	l.merge("dev", "main", byDefault).succeeds()
	l.RequireRowsOf("main", "sales.renamed", 1, 2, 3, 4, 5, 6, 7, 8)
}

func TestFilesThatAnEngineMayHaveDeletedAreNotBroughtBack(t *testing.T) {
	l := forked(t, 2)
	base := l.HeadRef("main")
	l.OK(l.DeleteBranch(l.Ctx, "dev", ""))
	l.Write("main", laketest.AddIn(1, 5))
	expired := l.rowsByID("main")[5].File()
	l.StoreProperty("main", orders, iceberg.GCEnabledProperty, "true")
	l.Write("main", compact, sim.Expire(1))
	l.NewBranch("late", base)
	l.Write("late", laketest.AddIn(1, 6))
	l.merge("main", "late", byDefault).gives(1, 2, 3, 4, 5, 6)
	require.NotEqual(t, expired, l.rowsByID("late")[5].File())
}

func TestAMergeThatCannotReadOldCommitsGoesByTheSnapshots(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6))
	collected := l.Load("dev", orders).Location
	l.Write("dev", compact, sim.Expire(1))
	require.NoError(t, os.Remove(strings.TrimPrefix(collected, "file://")))
	l.ForgetFiles()
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6)

	l.Write("main", compact)
	l.Write("dev", laketest.AddIn(1, 7))
	collected = l.Load("dev", orders).Location
	l.Write("dev", compact, sim.Expire(1))
	require.NoError(t, os.Remove(strings.TrimPrefix(collected, "file://")))
	l.ForgetFiles()
	require.Contains(t, l.merge("dev", "main", byDefault).clashes().Message, "expired")
}

func TestUndoingACompactionNeverChangesTheTargetsRowIDs(t *testing.T) {
	l := forked(t, 3)
	l.Write("dev", laketest.AddIn(3, 6, 7))
	l.Write("main", laketest.AddIn(2, 5))
	_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev"})
	l.OK(err)
	l.Write("main", sim.Compact(sim.InMonths(3)))
	l.Write("dev", sim.DeleteByPosition(sim.WithIDs(6)))
	ids := l.rowIDs("main")
	l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 7)
	require.Subset(t, ids, l.rowIDs("main"))
}

func TestRowsMergedIntoBothSidesKeepTheTargetsRowIDs(t *testing.T) {
	l := forked(t, 3)
	l.NewBranch("ops", "main")
	byPartition := func(source, target string) {
		_, err := l.Merge(l.Ctx, target, spec.MergeRequest{
			Source: source, MergeOptions: spec.MergeOptions{Granularity: spec.GranularityPartition},
		})
		l.OK(err)
	}
	rowIDs := func() map[int64]int64 {
		ids := map[int64]int64{}
		for _, row := range l.Scan("main", orders) {
			ids[row.ID] = row.RowID
		}
		return ids
	}
	l.Write("ops", laketest.AddIn(3, 6, 7), laketest.Overwrite(2, 8), sim.Compact(sim.InMonths(3)))
	l.Write("main", laketest.AddIn(1, 5))
	byPartition("ops", "main")
	l.Write("main", sim.Compact(sim.InMonths(3)))
	l.Write("ops", laketest.Overwrite(2, 9))
	l.Write("dev", laketest.AddIn(4, 10))
	byPartition("ops", "dev")

	before := rowIDs()
	byPartition("dev", "main")
	after := rowIDs()
	require.Equal(t, []int64{before[6], before[7]}, []int64{after[6], after[7]})
	require.Equal(t, []int64{1, 2, 5, 6, 7, 9, 10}, sim.IDs(l.Scan("main", orders)))
}
