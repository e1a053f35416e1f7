package retention_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// withMarks returns a lake in which four kinds of writer have left marks on orders, an hour before it was overwritten.
func withMarks(t *testing.T) *lake {
	l := newLake(t)
	l.Write("main",
		laketest.AddIn(1, 5).AsSparkEpoch("query", 0), laketest.AddIn(1, 6).AsFlinkCheckpoint("job", 7),
		laketest.AddIn(1, 7).AsSparkEpoch("query", 1), laketest.AddIn(1, 8).AsConnectCommit("group", `{"0":20}`),
		laketest.AddIn(1, 9).AsPublished("monday"), laketest.AddIn(1, 10).AsPublished("tuesday"))
	l.Clock.Advance(time.Hour)
	l.Write("main", laketest.Overwrite(1, 11))
	return l
}

var everyMark = map[string]string{
	"spark query": "1", "flink job": "7", "connect group": `{"0":20}`, "wap monday": "published",
	"wap tuesday": "published",
}

func inEveryKindOfExpiry(t *testing.T, test func(t *testing.T, l *lake, expire func())) {
	for name, expire := range map[string]func(*lake){
		"by the table's age": func(l *lake) { l.expireOn("main", spec.ExpireRequest{}) },
		"older than":         func(l *lake) { l.expireAllButCurrent("main") },
		"scheduled":          func(l *lake) { l.OK(l.expirer.ExpireEverywhere(l.Ctx)) },
		"by an engine":       func(l *lake) { l.Write("main", sim.Expire(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := withMarks(t)
			test(t, l, func() {
				l.Clock.Advance(6 * day)
				expire(l)
			})
		})
	}
}

func TestExpiryCarriesMarksForThirtyDays(t *testing.T) {
	inEveryKindOfExpiry(t, func(t *testing.T, l *lake, expire func()) {
		overwrite := l.Metadata("main").Current()
		expire()
		table := l.Metadata("main")
		require.Equal(t, everyMark, sim.Marks(table, "main"))
		require.Len(t, table.Snapshots, 1+len(everyMark), "no mark holds back the snapshots")
		require.NoError(t, l.Engine.Check(table))
		appended, err := l.Engine.AppendedSince(table, overwrite)
		require.NoError(t, err)
		require.Empty(t, appended)
		l.requireRowsOnDisk("main", 3, 4, 11)

		head := l.Head("main")
		expire()
		require.Equal(t, head, l.Head("main"), "an idle table is left alone, with the snapshot at which a reader stopped")

		for day := int64(18); day <= 30; day += 6 {
			require.Equal(t, everyMark, sim.Marks(l.Metadata("main"), "main"))
			l.Write("main", laketest.AddIn(1, day))
			expire()
		}
		require.Len(t, l.Metadata("main").Snapshots, 1, "carrying a mark does not make it younger")
	})
}

func TestCarryingMarksIsNoChangeForAMerge(t *testing.T) {
	for name, ops := range map[string][]sim.Operation{
		"append": {laketest.AddIn(1, 12)}, "overwrite": {laketest.Overwrite(1, 11, 12)},
		"new column": {sim.AddColumn("note", "string", false), laketest.Overwrite(1, 11, 12)},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryKindOfExpiry(t, func(t *testing.T, l *lake, expire func()) {
				l.NewBranch("idle", "main")
				l.NewBranch("dev", "main")
				expire()
				l.Write("dev", ops...)
				l.NewBranch("updated", "dev")
				carried := l.Metadata("main").Current()

				_, err := l.Merge(l.Ctx, "updated", spec.MergeRequest{Source: "main"})
				require.NoError(t, err)
				l.RequireRows("updated", 3, 4, 11, 12)

				l.expireAllButCurrent("idle")
				require.Empty(t, l.MustMerge("idle", "main").Changes)
				require.Empty(t, l.MustMerge("dev", "main").Warnings)
				l.RequireRows("main", 3, 4, 11, 12)
				require.Contains(t, sim.History(l.Metadata("main")), l.Metadata("main").Snapshot(carried.ID))
				require.Equal(t, everyMark, sim.Marks(l.Metadata("main"), "main"))
			})
		})
	}
}

func TestExpiryKeepsTheMarksOfATableLevelBranch(t *testing.T) {
	inEveryKindOfExpiry(t, func(t *testing.T, l *lake, expire func()) {
		l.Write("main", laketest.AddIn(1, 12).AsFlinkCheckpoint("side", 3).OnBranch("audit"),
			laketest.AddIn(1, 13).OnBranch("audit"), laketest.AddIn(1, 14))
		before := l.Metadata("main")
		expire()
		require.Equal(t, sim.Marks(before, "audit"), sim.Marks(l.Metadata("main"), "audit"))
		require.Equal(t, before.Refs["audit"], l.Metadata("main").Refs["audit"])
		require.Equal(t, everyMark, sim.Marks(l.Metadata("main"), "main"))
	})
}

func TestExpiryLeavesTheCurrentSnapshotToAFastForward(t *testing.T) {
	inEveryKindOfExpiry(t, func(t *testing.T, l *lake, expire func()) {
		l.Write("main", laketest.AddIn(1, 12).OnBranch("audit"))
		before := l.Metadata("main")
		expire()
		require.Equal(t, before.Refs, l.Metadata("main").Refs)
		require.Equal(t, everyMark, sim.Marks(l.Metadata("main"), "main"))
		require.Len(t, l.Metadata("main").Snapshots, len(before.Snapshots)-3, "those before the oldest mark go")
	})
}

func TestAnEngineThatRemovesOneSnapshotCutsOffNoMark(t *testing.T) {
	t.Parallel()
	l := withMarks(t)
	middle := sim.History(l.Metadata("main"))[2]
	l.Write("main", sim.Updates(map[string]any{"action": "remove-snapshots", "snapshot-ids": []int64{middle.ID}}))
	require.Nil(t, l.Metadata("main").Snapshot(middle.ID))
	require.Equal(t, everyMark, sim.Marks(l.Metadata("main"), "main"))
	require.Contains(t, l.HeadCommit("main").Message, "Expire snapshots")
}
