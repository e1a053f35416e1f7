package merge_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func (l *lake) requireMarks(at string, writersAndPositions ...string) {
	l.T.Helper()
	require.Equal(l.T, laketest.Pairs(writersAndPositions...), sim.Marks(l.Metadata(at), "main"))
}

func TestEveryWritersLatestMarkComesWithItsRows(t *testing.T) {
	for name, publish := range map[string]func(*lake) attempt{
		"merge":            func(l *lake) attempt { return l.merge("dev", "main", byDefault) },
		"fast-forward":     func(l *lake) attempt { return l.fastForward("main", "dev", byDefault) },
		"taking the table": func(l *lake) attempt { return l.merge("dev", "main", taking(byDefault, spec.TakeSource)) },
		"restore":          func(l *lake) attempt { return l.restoreFrom("main", "dev") },
		"reset":            func(l *lake) attempt { return l.reset("main", "dev") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := forked(t, 2)
			l.Write("main", laketest.AddIn(2, 5).AsSparkEpoch("own", 3))
			l.Write("dev",
				laketest.AddIn(1, 6).AsSparkEpoch("query", 0), laketest.AddIn(1, 7).AsPublished("monday"),
				laketest.AddIn(1, 8).AsSparkEpoch("query", 1), laketest.AddIn(1, 9).AsPublished("tuesday"),
				laketest.AddIn(1, 10).AsFlinkCheckpoint("job", 7), laketest.AddIn(1, 11).AsConnectCommit("group", "{}"),
				laketest.AddIn(1, 12).AsPublished("unaudited").OnBranch("staged"), sim.RemoveRef("staged"))
			publish(l).succeeds()
			l.requireMarks("main", "spark own", "3", "spark query", "1", "wap monday", "published",
				"wap tuesday", "published", "flink job", "7", "connect group", "{}")
			for _, s := range l.Metadata("main").Snapshots {
				require.NotContains(t, s.Summary(), "wap.id", "publish_changes would find the id staged twice")
			}
		})
	}
}

func TestAMarkWithoutRowsIsCarriedToo(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.Write("dev", laketest.AddIn(3, 5).AsSparkEpoch("query", 0), sim.Delete(sim.InMonths(3)))
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4)
	l.requireMarks("main", "spark query", "0")
}

func TestAMergeNeverSetsAStreamBack(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5).AsSparkEpoch("query", 7))
	l.Clock.Advance(time.Hour)
	l.Write("dev", laketest.AddIn(2, 6).AsSparkEpoch("query", 6))
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6)
	l.requireMarks("main", "spark query", "7")
}

func TestAMarkIsCarriedForThirtyDaysFromItsWriting(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	l := forked(t, 2)
	l.NewBranch("staging", "main")
	l.Write("dev", laketest.AddIn(1, 5).AsSparkEpoch("query", 0))
	l.Clock.Advance(29 * day)
	l.merge("dev", "staging", byDefault).succeeds()
	l.requireMarks("staging", "spark query", "0")
	l.Clock.Advance(2 * day)
	l.merge("staging", "main", byDefault).gives(1, 2, 3, 4, 5)
	l.requireMarks("main")
}

func TestTheMarkOfDiscardedRowsIsNeverCarried(t *testing.T) {
	for name, options := range map[string]spec.MergeOptions{
		"table": taking(byDefault, spec.TakeTarget), "partition": taking(byDefault, spec.TakeTarget, "month=1"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := forked(t, 2)
			l.Write("main", laketest.Overwrite(1, 5))
			l.Write("dev", laketest.AddIn(1, 6).AsPublished("discarded"))
			l.merge("dev", "main", options).gives(3, 4, 5)
			l.requireMarks("main")

			l.Write("dev", laketest.AddIn(2, 7).AsPublished("later"))
			l.merge("dev", "main", spec.MergeOptions{Granularity: spec.GranularityRow}).gives(3, 4, 5, 7)
			l.requireMarks("main", "wap later", "published")
		})
	}
}

func TestACherryPickCarriesOnlyItsOwnMark(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.Write("dev", laketest.AddIn(1, 5).AsPublished("passed over"), laketest.AddIn(2, 6).AsPublished("picked"))
	l.cherryPick("main", "dev").gives(1, 2, 3, 4, 6)
	l.requireMarks("main", "wap picked", "published")
}

func TestAnUndoLeavesAWriterInItsPlace(t *testing.T) {
	t.Parallel()
	l := forked(t, 2, laketest.AddIn(1, 5).AsFlinkCheckpoint("job", 1))
	l.Clock.Advance(time.Minute)
	l.Write("main", laketest.AddIn(1, 6).AsFlinkCheckpoint("job", 2))
	l.revert("main", "main").gives(1, 2, 3, 4, 5)
	l.requireMarks("main", "flink job", "2")
	l.Clock.Advance(time.Minute)
	l.Write("main", laketest.AddIn(1, 7).AsFlinkCheckpoint("job", 3))
	l.reset("main", "dev").gives(1, 2, 3, 4, 5)
	l.requireMarks("main", "flink job", "3")
}

func TestRowsThatComeBackBringTheirMark(t *testing.T) {
	for name, undo := range map[string]func(*lake) attempt{
		"revert":  func(l *lake) attempt { return l.revert("main", "main") },
		"restore": func(l *lake) attempt { return l.restoreFrom("main", "main^1") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := forked(t, 2)
			l.Write("main", laketest.AddIn(1, 5).AsSparkEpoch("query", 0), sim.SetCurrent(l.Metadata("dev").Current().ID))
			l.requireMarks("main")
			undo(l).gives(1, 2, 3, 4, 5)
			l.requireMarks("main", "spark query", "0")
		})
	}
}
