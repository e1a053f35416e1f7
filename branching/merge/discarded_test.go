package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// losses returns the message of each rows-discarded warning, by side.
func losses(outcome *spec.Outcome) map[string]string {
	messages := map[string]string{}
	for _, warning := range outcome.Warnings {
		if warning.Code == spec.WarningRowsDiscarded {
			messages[warning.Side] += warning.Message
		}
	}
	return messages
}

func TestAWarningNamesTheSideThatLosesRows(t *testing.T) {
	t.Parallel()
	takingRows := func(side string) spec.MergeOptions {
		return spec.MergeOptions{
			Key: []string{"id"}, Resolutions: []spec.Resolution{{Identifier: laketest.ID(orders), Take: side, Rows: true}},
		}
	}
	for scope, c := range map[string]struct {
		take func(side string) spec.MergeOptions
		// lost says what each branch loses if the other is taken.
		lost map[string]string
	}{
		"table": {func(side string) spec.MergeOptions { return taking(byDefault, side) }, map[string]string{
			"main": "drops 4 rows in 2 files that main wrote", "dev": "drops 3 rows in 2 files that dev wrote",
		}},
		"partition": {func(side string) spec.MergeOptions { return taking(byDefault, side, "month=1") }, map[string]string{
			"main": "drops 3 rows in 1 file that main wrote", "dev": "drops 2 rows in 1 file that dev wrote",
		}},
		"rows": {takingRows, map[string]string{
			"main": "drops the changes that main made to 1 conflicting row",
			"dev":  "drops the changes that dev made to 1 conflicting row",
		}},
	} {
		for side, loser := range map[string]string{spec.TakeSource: spec.TakeTarget, spec.TakeTarget: spec.TakeSource} {
			diverged := func() *lake {
				l := forked(t, 2)
				l.Write("main", laketest.Overwrite(1, 1, 2, 5), sim.Update(sim.WithIDs(1), 100), laketest.AddIn(3, 7))
				l.Write("dev", sim.Update(sim.WithIDs(1), 200), laketest.AddIn(4, 9))
				return l
			}
			merged := map[string]string{
				spec.TakeSource: c.lost["dev"] + "; earlier commits still hold them",
				spec.TakeTarget: c.lost["main"] + "; earlier commits still hold them",
			}
			require.Equal(t, map[string]string{loser: merged[loser]},
				losses(diverged().merge("dev", "main", c.take(side)).succeeds()), "a merge takes the %s's %s", side, scope)

			forwarded := map[string]string{
				spec.TakeSource: c.lost["main"] + "; merging dev into main later drops them there too",
				spec.TakeTarget: c.lost["dev"] + "; earlier commits still hold them",
			}
			require.Equal(t, map[string]string{loser: forwarded[loser]},
				losses(diverged().fastForward("dev", "", c.take(side)).succeeds()), "forwarding takes the %s's %s", side, scope)
		}
	}
}

func TestBothSidesCanLoseRowsInOneTable(t *testing.T) {
	l := overwrittenTwice(t, 2)
	l.Write("dev", laketest.Overwrite(2, 10))
	january := taking(byDefault, spec.TakeSource, "month=1")
	lost := losses(l.merge("dev", "main", taking(january, spec.TakeTarget, "month=2")).succeeds())
	require.Contains(t, lost[spec.TakeTarget], "2 rows in 1 file that main wrote")
	require.Contains(t, lost[spec.TakeSource], "1 row in 1 file that dev wrote")
}

func TestKeepingADropOrARenameWarnsOfTheSourcesRows(t *testing.T) {
	for name, change := range map[string]func(*lake){
		"drop": func(l *lake) { l.DropTable("main", orders) },
		"rename": func(l *lake) {
			l.Write("main", laketest.Overwrite(1, 7))
			l.RenameTable("main", orders, "sales.renamed")
		},
	} {
		l := forked(t, 2)
		l.Write("dev", laketest.AddIn(1, 5, 6))
		change(l)
		lost := losses(l.merge("dev", "main", taking(byDefault, spec.TakeTarget)).succeeds())
		require.Equal(t, map[string]string{
			spec.TakeSource: "drops 2 rows in 1 file that dev wrote; earlier commits still hold them",
		}, lost, name)
	}
}

func TestRowsThatAMergeRewritesOrUncompactsAreNotLost(t *testing.T) {
	for side, lost := range map[string]map[string]string{
		spec.TakeSource: {spec.TakeTarget: "drops 2 rows in 1 file that main wrote; earlier commits still hold them"},
		spec.TakeTarget: {spec.TakeSource: "drops 1 row in 1 file that dev wrote; earlier commits still hold them"},
	} {
		l := overwrittenTwice(t, 2)
		l.Write("dev", laketest.AddIn(4, 10, 11), sim.DeleteByPosition(sim.WithIDs(10)),
			laketest.AddIn(5, 12, 13), sim.Delete(sim.WithIDs(12)),
			laketest.AddIn(6, 14, 15), sim.Compact(sim.InMonths(6)), sim.DeleteByEquality(sim.Rows(6, 14)...),
			laketest.AddIn(2, 16), sim.Compact(sim.InMonths(2)))
		require.Equal(t, lost, losses(l.merge("dev", "main", taking(byDefault, side, "month=1")).succeeds()))
	}
}
