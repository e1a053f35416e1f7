package merge_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

const refunds = "sales.refunds"

// mergedTwoTables has dev append 3 to orders and 11 to refunds, and merges it. Main also has the table clicks, and the
// tag before.
func mergedTwoTables(t *testing.T) *lake {
	t.Parallel()
	l := &lake{laketest.WithOrders(t)}
	l.CreateTable("main", refunds, 2)
	l.CreateTable("main", clicks, 2)
	l.WriteTo("main", refunds, laketest.Add(10))
	l.NewTag("before", "main")
	l.NewBranch("dev", "main", laketest.Add(3))
	l.WriteTo("dev", refunds, laketest.Add(11))
	l.Clock.Advance(time.Second)
	l.MustMerge("dev", "main")
	l.Clock.Advance(time.Second)
	return l
}

func takingBoth(side string) spec.MergeOptions {
	return spec.MergeOptions{Resolutions: []spec.Resolution{{Identifier: laketest.NamespaceID("sales"), Take: side}}}
}

// wasReverted checks that these tables, and no others, conflict as previously-reverted.
func (a attempt) wasReverted(tables ...string) {
	a.l.T.Helper()
	var found []string
	for _, c := range a.conflicts() {
		require.Equal(a.l.T, spec.ReasonPreviouslyReverted, c.Reason, c.Message)
		found = append(found, c.Identifier.String())
	}
	require.Equal(a.l.T, tables, found)
}

func TestAMergeAfterItsUndoPublishesTheWholeOrNothing(t *testing.T) {
	for name, undo := range map[string]func(*lake){
		"revert": func(l *lake) { l.revert("main", "main").succeeds() },
		"reset past other work": func(l *lake) {
			l.WriteTo("main", clicks, laketest.Add(20))
			l.reset("main", "before").succeeds()
		},
		"restore from a ref": func(l *lake) {
			l.restoreFrom("main", "before").succeeds()
			l.OK(laketest.ErrorOf(l.RestoreTable(l.Ctx, "main",
				spec.RestoreTableRequest{Table: laketest.ID(refunds), From: "before"})))
		},
		"restore a snapshot, and an engine's rollback": func(l *lake) {
			l.restore("main", spec.RestoreTableRequest{SnapshotID: &l.Metadata("before").Current().ID}).succeeds()
			l.WriteTo("main", refunds, sim.SetCurrent(l.Load("before", refunds).Metadata.Current().ID))
		},
		"revert on another branch": func(l *lake) {
			l.NewBranch("undo", "main")
			l.revert("undo", "main").succeeds()
			l.MustMerge("undo", "main")
		},
		"fast-forward, then revert": func(l *lake) {
			l.WriteTo("main", clicks, laketest.Add(20))
			l.fastForward("dev", "", byDefault).succeeds()
			l.revert("main", "main^1").succeeds()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := mergedTwoTables(t)
			undo(l)
			l.merge("dev", "main", byDefault).wasReverted(orders, refunds)
			l.Write("dev", laketest.Add(4))
			l.NewBranch("child", "dev")
			l.merge("child", "main", spec.MergeOptions{Granularity: spec.GranularityRow}).wasReverted(orders, refunds)
			l.fastForward("main", "dev", byDefault).wasReverted(orders, refunds)
			l.merge("dev", "main", taking(byDefault, spec.TakeSource)).wasReverted(refunds)

			l.merge("dev", "main", takingBoth(spec.TakeSource)).gives(1, 2, 3, 4)
			l.RequireRowsOf("main", refunds, 10, 11)
			l.WriteTo("dev", clicks, laketest.Add(21))
			l.merge("dev", "main", spec.MergeOptions{Granularity: spec.GranularityRow}).succeeds()
		})
	}
}

func TestTablesThatARevertDroppedComeBackWhole(t *testing.T) {
	l := forked(t, 2)
	for _, table := range []string{clicks, refunds} {
		l.CreateTable("dev", table, 2)
		l.WriteTo("dev", table, laketest.Add(10))
	}
	l.MustMerge("dev", "main")
	l.revert("main", "main").succeeds()
	l.merge("dev", "main", byDefault).wasReverted(clicks, refunds)
	l.merge("dev", "main", takingBoth(spec.TakeSource)).succeeds()
	l.RequireRowsOf("main", clicks, 10)
	l.RequireRowsOf("main", refunds, 10)
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", byDefault).succeeds().Status)
}

func TestTheWayOnFromARevertedMergeLosesNothing(t *testing.T) {
	l := mergedTwoTables(t)
	l.Write("main", laketest.Add(8))
	revert := l.revert("main", "main^1").gives(1, 2, 8).Hash[:8]
	l.Write("main", laketest.Add(9))
	l.WriteTo("main", clicks, laketest.Add(20))
	l.Write("dev", sim.Delete(sim.WithIDs(3)), laketest.Add(4))
	require.Contains(t, l.merge("dev", "main", byDefault).conflicts()[0].Message, "revert "+revert+" on a new branch")

	l.NewBranch("redo", "main")
	l.revert("redo", "@"+revert).succeeds()
	l.merge("dev", "redo", spec.MergeOptions{Granularity: spec.GranularityRow}).succeeds()
	l.merge("redo", "main", byDefault).gives(1, 2, 4, 8, 9)
	l.RequireRowsOf("main", refunds, 10, 11)
	l.RequireRowsOf("main", clicks, 20)
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", byDefault).succeeds().Status)
}

func TestWorkThatWasBroughtBackIsNoLongerReverted(t *testing.T) {
	for name, redo := range map[string]func(*lake) attempt{
		"revert":      func(l *lake) attempt { return l.revert("main", "main") },
		"reset":       func(l *lake) attempt { return l.reset("main", "main^1") },
		"cherry-pick": func(l *lake) attempt { return l.cherryPick("main", "main^1") },
	} {
		t.Run(name, func(t *testing.T) {
			l := mergedTwoTables(t)
			l.revert("main", "main").succeeds()
			redo(l).gives(1, 2, 3)
			require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", byDefault).succeeds().Status)

			l.revert("main", "main").gives(1, 2)
			l.merge("dev", "main", byDefault).wasReverted(orders, refunds)
		})
	}
}

func TestARevertThatWasKeptIsNotAskedAboutAgain(t *testing.T) {
	l := mergedTwoTables(t)
	l.revert("main", "main").succeeds()
	l.merge("dev", "main", takingBoth(spec.TakeTarget)).gives(1, 2)
	l.WriteTo("dev", clicks, laketest.Add(20))
	l.merge("dev", "main", byDefault).gives(1, 2)
	l.RequireRowsOf("main", clicks, 20)
}

func TestAnUndoOfOtherWorkStopsNoMerge(t *testing.T) {
	l := mergedTwoTables(t)
	l.NewBranch("later", "main")
	l.WriteTo("later", clicks, laketest.Add(20))
	l.Write("main", laketest.Add(9))
	l.revert("main", "main").succeeds()
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", byDefault).succeeds().Status)

	l.reset("main", "before").succeeds()
	l.merge("later", "main", byDefault).gives(1, 2)
	l.WriteTo("later", clicks, laketest.Add(21))
	l.merge("later", "main", byDefault).gives(1, 2)
}

func TestAFastForwardDoesNotTakeAwayWorkThatTheBranchBuiltOn(t *testing.T) {
	l := mergedTwoTables(t)
	l.revert("main", "main").succeeds()
	l.Write("dev", laketest.Add(4))
	l.fastForward("dev", "", byDefault).wasReverted(orders, refunds)
	l.merge("main", "dev", byDefault).wasReverted(orders, refunds)
	l.fastForward("dev", "", takingBoth(spec.TakeTarget)).gives(1, 2, 3, 4)
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4)
	l.RequireRowsOf("main", refunds, 10, 11)
}

func TestAFastForwardOfABranchWithNothingNewTakesTheRevert(t *testing.T) {
	l := mergedTwoTables(t)
	l.revert("main", "main").succeeds()
	require.Contains(t, warningCodes(l.fastForward("dev", "", byDefault).gives(1, 2)), spec.WarningPreviouslyReverted)
	l.Write("dev", laketest.Add(4))
	l.merge("dev", "main", byDefault).gives(1, 2, 4)
}

func TestARevertDuringAMergeOfOtherTablesBindsIt(t *testing.T) {
	l := mergedTwoTables(t)
	l.WriteTo("dev", clicks, laketest.Add(20))
	hooks := &merge.Hooks{
		Check: func(_, _ *store.Ref, _ *spec.Outcome) error { return l.revert("main", "main").err },
		InTx:  func(*store.Tx) error { return nil },
	}
	a := l.try("main", func() (*spec.Outcome, error) {
		return l.MergeWith(l.Ctx, "main", spec.MergeRequest{Source: "dev"}, hooks)
	})
	a.before = l.HeadRef("main")
	a.wasReverted(orders, refunds)
}
