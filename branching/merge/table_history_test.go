package merge_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func flinkCommit(job, checkpoint string, op sim.Operation) sim.Operation {
	return op.WithSummary(laketest.Pairs("flink.job-id", job, "flink.operator-id", "sink",
		"flink.max-committed-checkpoint-id",
		checkpoint))
}

// lastSummaryWith finds a writer's last commit as Flink and Kafka Connect do: the nearest ancestor with its key.
func (l *lake) lastSummaryWith(at, key, value string) map[string]string {
	for _, s := range sim.History(l.Metadata(at)) {
		if found, has := s.Summary()[key]; has && (value == "" || found == value) {
			return s.Summary()
		}
	}
	return nil
}

func (l *lake) checkpoint(at, job string) string {
	return l.lastSummaryWith(at, "flink.job-id", job)["flink.max-committed-checkpoint-id"]
}

// mergedBack returns a lake in which main has taken a checkpoint, and dev has since merged
// main. Only dev has changed since, but main's snapshot is not among dev's ancestors.
func mergedBack(t *testing.T, version int) *lake {
	l := forked(t, version)
	l.Write("main", flinkCommit("job", "7", laketest.AddIn(1, 5)))
	l.Write("dev", laketest.AddIn(2, 6))
	l.merge("main", "dev", byDefault).gives(1, 2, 3, 4, 5, 6)
	return l
}

func TestATableChangedOnTheSourceAloneIsCombinedOntoTheTargetsHistory(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := mergedBack(t, version)
		before := l.Metadata("main")
		require.Empty(t, l.merge("dev", "main", tableOrFail).gives(1, 2, 3, 4, 5, 6).Warnings)
		l.requireHistoryKept("main", before)
		require.Equal(t, "7", l.checkpoint("main", "job"))
		require.Equal(t, []int64{6}, l.appendedSince("main", before))
	})
}

func TestEvenAnOverwriteIsCombinedOntoTheTargetsHistory(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := mergedBack(t, version)
		l.Write("dev", laketest.Overwrite(1, 7))
		require.Empty(t, l.merge("dev", "main", tableOrFail).gives(3, 4, 6, 7).Warnings)
		require.Equal(t, "7", l.checkpoint("main", "job"))
	})
}

func TestRowsWhoseStoredIDsWouldCollideAreRewritten(t *testing.T) {
	l := mergedBack(t, 3)
	l.Write("dev", sim.Update(sim.WithIDs(6), 9))
	before, ids := l.Metadata("main"), l.rowIDs("main")
	require.Empty(t, l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6).Warnings)
	l.requireHistoryKept("main", before)
	require.Subset(t, l.rowIDs("main"), ids)
}

func TestATableThatTheSourceRestoredGoesOnTop(t *testing.T) {
	l := forked(t, 2)
	before := l.Metadata("main")
	l.restoreFrom("dev", "dev^1").succeeds()
	l.Write("dev", laketest.AddIn(2, 5))
	l.merge("dev", "main", tableOrFail).gives(1, 2, 5)
	l.requirePublished("main", before, "delete", "append 5")
}

func TestExpiryOnTheSourceDoesNotCostTheTargetItsCheckpoint(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onMain, onDev ops
		rows          []int64
	}{
		"expiry alone": {nil, ops{sim.Expire(1)}, []int64{1, 2, 3, 4, 5}},
		"one append":   {nil, ops{laketest.AddIn(1, 6), sim.Expire(1)}, []int64{1, 2, 3, 4, 5, 6}},
		"two appends": {
			nil, ops{laketest.AddIn(1, 6), laketest.AddIn(1, 7), sim.Expire(1)}, []int64{1, 2, 3, 4, 5, 6, 7},
		},
		"the target's current is kept": {nil, ops{laketest.Overwrite(1, 6), sim.Expire(2)}, []int64{3, 4, 6}},
		"a property on the target": {
			ops{sim.SetProperty("k", "v")}, ops{laketest.AddIn(1, 6), sim.Expire(2)}, []int64{1, 2, 3, 4, 5, 6},
		},
	} {
		l := forked(t, 2, flinkCommit("job", "7", laketest.AddIn(1, 5)), compact)
		l.Write("main", c.onMain...)
		l.Write("dev", c.onDev...)
		l.NewBranch("follower", "main")
		l.merge("dev", "main", byDefault).gives(c.rows...)
		require.Equal(t, "7", l.checkpoint("main", "job"), name)
		l.fastForward("follower", "dev", byDefault).gives(c.rows...)
		require.Equal(t, "7", l.checkpoint("follower", "job"), name)
	}
}

func TestARepeatOfAnOldCheckpointDoesNotHideANewerOne(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Engine.Now = func() time.Time { return time.Now().Add(time.Second) }
	l.Write("dev", flinkCommit("job", "7", laketest.AddIn(1, 6)))
	l.NewBranch("copy", "dev")
	l.Engine.Now = func() time.Time { return time.Now().Add(2 * time.Second) }
	l.Write("dev", flinkCommit("job", "8", laketest.AddIn(1, 7)))
	l.Engine.Now = func() time.Time { return time.Now().Add(10 * time.Second) }
	l.Write("main", laketest.AddIn(1, 8))
	l.fastForward("copy", "main", byDefault).succeeds()
	l.fastForward("dev", "copy", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8)
	require.Equal(t, "8", l.checkpoint("dev", "job"))
}

func TestFastForwardGoesOnTopOfTheBranchsSnapshots(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		const offsets = "kafka.connect.offsets.control.group"
		l := forked(t, version)
		l.Write("main", flinkCommit("upstream", "3", laketest.AddIn(1, 5)))
		l.Write("dev",
			flinkCommit("one", "1", laketest.AddIn(1, 6)), laketest.AddIn(1, 7).WithSummary(laketest.Pairs(offsets, `{"0":10}`)),
			flinkCommit("one", "2", laketest.AddIn(1, 8)),
			flinkCommit("two", "9", laketest.AddIn(1, 9)),
			laketest.AddIn(1, 10).WithSummary(laketest.Pairs(offsets, `{"0":20}`)), laketest.AddIn(1, 11))
		dev, main := l.HeadCommit("dev").Hash, l.HeadCommit("main").Hash
		before := l.Metadata("dev")
		l.fastForward("dev", "", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
		require.Equal(t, []string{dev, main}, l.HeadCommit("dev").Parents)
		l.requirePublished("dev", before, "append 5")

		requireCheckpoints := func(upstream string) {
			for job, checkpoint := range laketest.Pairs("upstream", upstream, "one", "2", "two", "9") {
				require.Equal(t, checkpoint, l.checkpoint("dev", job), job)
			}
			require.JSONEq(t, `{"0":20}`, l.lastSummaryWith("dev", offsets, "")[offsets])
		}
		requireCheckpoints("3")
		l.Write("main", flinkCommit("upstream", "4", laketest.AddIn(1, 12)))
		l.fastForward("dev", "", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
		requireCheckpoints("4")

		require.Equal(t, spec.StatusUpToDate, l.fastForward("dev", "", byDefault).succeeds().Status)
		before = l.Metadata("main")
		l.merge("dev", "main", tableOrFail).succeeds()
		l.requirePublished("main", before, "append", "append", "append 6 7 8 9 10 11")
	})
}

func TestFastForwardKeepsTheCheckpointsOfABranchThatWasMergedUp(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", flinkCommit("job", "7", laketest.AddIn(1, 6)))
	l.merge("dev", "main", byDefault).succeeds()
	l.fastForward("dev", "", byDefault).gives(1, 2, 3, 4, 5, 6)
	require.Equal(t, "7", l.checkpoint("dev", "job"))
}

func TestFastForwardKeepsACheckpointThatWroteNoFile(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", flinkCommit("job", "7", sim.Append()))
	l.fastForward("dev", "", byDefault).gives(1, 2, 3, 4, 5)
	require.Equal(t, "7", l.checkpoint("dev", "job"))
}

func TestFastForwardResolvesWithTheUpstreamAsSource(t *testing.T) {
	for side, rows := range map[string][]int64{spec.TakeSource: {3, 4, 5, 7}, spec.TakeTarget: {3, 4, 6, 7}} {
		l := forked(t, 2)
		l.Write("main", laketest.Overwrite(1, 5), laketest.AddIn(2, 7))
		l.Write("dev", laketest.Overwrite(1, 6))
		l.fastForward("dev", "", partitionOrFail).clashes()
		l.fastForward("dev", "", taking(partitionOrFail, side, "month=1")).gives(rows...)
	}
}

func TestAResolutionOnTheSourceDoesNotCostTheTargetItsCheckpoint(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.Overwrite(1, 5), flinkCommit("job", "7", laketest.AddIn(2, 6)))
	l.Write("dev", laketest.Overwrite(1, 7))
	l.merge("main", "dev", taking(partitionOrFail, spec.TakeTarget, "month=1")).gives(3, 4, 6, 7)
	require.Empty(t, l.merge("dev", "main", byDefault).gives(3, 4, 6, 7).Warnings)
	require.Equal(t, "7", l.checkpoint("main", "job"))
}

func TestARestoreToBeforeACheckpointKeepsTheWritersPlace(t *testing.T) {
	l := forked(t, 2, flinkCommit("job", "7", laketest.AddIn(1, 5)))
	l.restoreFrom("dev", "dev^1").succeeds()
	require.Empty(t, l.merge("dev", "main", byDefault).gives(1, 2, 3, 4).Warnings)
	require.Equal(t, "7", l.checkpoint("main", "job"))
}
