package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// overwrittenTwice has a clash in January, and work in other months on each side.
func overwrittenTwice(t *testing.T, version int) *lake {
	l := forked(t, version)
	l.Write("main", laketest.Overwrite(1, 5, 6), laketest.AddIn(2, 7))
	l.Write("dev", laketest.Overwrite(1, 8), laketest.AddIn(3, 9))
	return l
}

func requireDiscarded(t *testing.T, outcome *spec.Outcome, rows, files int64) {
	t.Helper()
	for _, warning := range outcome.Warnings {
		if warning.Code == spec.WarningRowsDiscarded {
			require.Equal(t, []int64{rows, files}, []int64{warning.Rows, warning.Files}, warning.Message)
			return
		}
	}
	require.Fail(t, "no rows-discarded warning", "%v", outcome.Warnings)
}

func TestTakingATable(t *testing.T) {
	l := overwrittenTwice(t, 2)
	outcome := l.merge("dev", "main", taking(byDefault, spec.TakeSource)).gives(3, 4, 8, 9)
	require.Equal(t, spec.TakeSource, outcome.Changes[0].Resolution)
	requireDiscarded(t, outcome, 3, 2)

	l = overwrittenTwice(t, 2)
	requireDiscarded(t, l.merge("dev", "main", taking(byDefault, spec.TakeTarget)).gives(3, 4, 5, 6, 7), 2, 2)
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", byDefault).succeeds().Status)
	l.merge("main", "dev", byDefault).gives(3, 4, 5, 6, 7)
}

func TestTakingPartitionsCombinesTheRest(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := overwrittenTwice(t, version)
		before := l.Metadata("main")
		requireDiscarded(t, l.merge("dev", "main", taking(partitionOrFail, spec.TakeSource, "month=1")).gives(3, 4, 7, 8, 9),
			2, 1)
		l.requireHistoryKept("main", before)

		l = overwrittenTwice(t, version)
		requireDiscarded(t,
			l.merge("dev", "main", taking(partitionOrFail, spec.TakeTarget, "month=1")).gives(3, 4, 5, 6, 7, 9), 1, 1)
		l.merge("main", "dev", byDefault).gives(3, 4, 5, 6, 7, 9)
	})
}

func TestTakingPartitionsNeedsNoStrategy(t *testing.T) {
	overwrittenTwice(t, 2).merge("dev", "main", taking(byDefault, spec.TakeSource, "month=1")).gives(3, 4, 7, 8, 9)
}

func TestEachClashingPartitionNeedsASide(t *testing.T) {
	l := overwrittenTwice(t, 2)
	l.Write("dev", laketest.Overwrite(2, 10))
	january := taking(partitionOrUnion, spec.TakeSource, "month=1")
	require.Equal(t, []string{"month=2"}, l.merge("dev", "main", january).clashes().Partitions)
	l.merge("dev", "main", taking(january, spec.TakeTarget, "month=2")).gives(3, 4, 7, 8, 9)
}

func TestTakingAPartitionDropsTheOtherSidesDeletes(t *testing.T) {
	inVersions(t, 2, func(t *testing.T, version int) {
		l := forked(t, version)
		l.Write("main", sim.DeleteByPosition(sim.WithIDs(1)), sim.DeleteByEquality(sim.Rows(1, 5)...))
		l.Write("dev", sim.DeleteByPosition(sim.WithIDs(2)), laketest.AddIn(1, 5))
		l.merge("dev", "main", taking(partitionOrFail, spec.TakeSource, "month=1")).gives(1, 3, 4, 5)
	})
}

func TestANamespaceResolutionSettlesOnlyTheConflictsInIt(t *testing.T) {
	l := forked(t, 2)
	l.CreateTable("main", "sales.events", 2)
	l.CreateNamespace("main", "hr")
	l.merge("main", "dev", byDefault).succeeds()
	for i, branch := range []string{"main", "dev"} {
		l.Write(branch, laketest.Overwrite(1, int64(5+i)))
		l.WriteTo(branch, "sales.events", laketest.AddIn(1, int64(5+i)))
		l.CreateTable(branch, "hr.staff", 2)
	}
	options := spec.MergeOptions{
		Resolutions: []spec.Resolution{{Identifier: laketest.NamespaceID("sales"), Take: spec.TakeSource}},
	}
	require.Equal(t, laketest.ID("hr.staff"),
		l.merge("dev", "main", options).conflictsAs(spec.ReasonBothCreated).Identifier)

	staff := l.Load("main", "hr.staff").Location
	options.Resolutions = append(options.Resolutions, spec.Resolution{
		Identifier: laketest.NamespaceID("hr"), Take: spec.TakeTarget,
	})
	l.merge("dev", "main", options).gives(3, 4, 6)
	l.RequireRowsOf("main", "sales.events", 5, 6)
	require.Equal(t, staff, l.Load("main", "hr.staff").Location)
}

func TestTakingAWrittenTableBringsItsNamespaceBack(t *testing.T) {
	l := forked(t, 2)
	l.Write("dev", laketest.AddIn(1, 5))
	l.DropTable("main", orders)
	l.dropNamespace("main", "sales")
	l.merge("dev", "main", taking(byDefault, spec.TakeSource)).gives(1, 2, 3, 4, 5)
	require.Empty(t, l.namespaceProperties("main", "sales"))
}

func TestTakingADropWarnsOfTheRowsThatTheTargetGained(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.DropTable("dev", orders)
	requireDiscarded(t, l.merge("dev", "main", taking(byDefault, spec.TakeSource)).succeeds(), 1, 1)
	require.False(t, l.HasTable("main", orders))
}

func TestResolutionsThatMakeNoSenseAreRefused(t *testing.T) {
	l := overwrittenTwice(t, 2)
	for _, options := range []spec.MergeOptions{
		taking(byDefault, "both"),
		taking(taking(byDefault, spec.TakeSource), spec.TakeTarget),
		taking(partitionOrFail, spec.TakeSource, "month=1", "month=12"),
	} {
		l.merge("dev", "main", options).fails(fault.BadRequest)
	}
}

func TestWarningsOfAMerge(t *testing.T) {
	t.Parallel()
	write := func(op sim.Operation) func(*lake) { return func(l *lake) { l.Write("dev", op) } }
	for name, c := range map[string]struct {
		change func(*lake)
		codes  []string
	}{
		"another table": {func(l *lake) {
			l.DropTable("dev", orders)
			l.CreateTable("dev", orders, 2)
		}, []string{spec.WarningTableReplaced, spec.WarningHistoryReplaced}},
		"create or replace":  {write(sim.ReplaceTable(sim.Rows(1, 5)...)), []string{spec.WarningTableReplaced}},
		"a dropped column":   {write(sim.DropColumn("value")), []string{spec.WarningBreakingSchemaChange}},
		"a renamed column":   {write(sim.AlterColumn("value", "name", "amount")), []string{spec.WarningBreakingSchemaChange}},
		"a required column":  {write(sim.AddColumn("note", "int", true)), []string{spec.WarningBreakingSchemaChange}},
		"an optional column": {write(sim.AddColumn("note", "int", false)), nil},
		"a promoted column":  {write(sim.AlterColumn("month", "type", "long")), nil},
		"a view on a ref": {func(l *lake) {
			l.createView("dev", "sales.v", "SELECT * FROM `sales@main`.orders")
		}, []string{spec.WarningViewNamesRef}},
		"a plain view": {func(l *lake) { l.createView("dev", "sales.v", "SELECT * FROM sales.orders") }, nil},
	} {
		l := forked(t, 2)
		c.change(l)
		require.Equal(t, c.codes, warningCodes(l.merge("dev", "main", byDefault).succeeds()), name)
	}
}
