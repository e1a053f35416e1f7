package ui_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

const compareByRow = compareWork + "&granularity=row"

func (s site) values(at string) map[int64]int64 {
	values := map[int64]int64{}
	for _, row := range s.Scan(at, laketest.Orders) {
		require.NotContains(s.T, values, row.ID)
		values[row.ID] = row.Value
	}
	return values
}

func TestTheFormLeavesTheStrategyToTheRulesUnlessOneIsChosen(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", sim.Update(sim.WithIDs(1), 7))
	s.Write("main", sim.Update(sim.WithIDs(2), 8))
	v := s.visitor()
	v.get(compareWork).press("Compare").says(200, "1 conflict to resolve")

	s.MustSetRules("main", spec.Rules{MergeDefaults: []spec.MergeDefault{{Tables: "sales.*", Granularity: "row"}}})
	v.get("/ui/branch?name=main").says(200, "Merge defaults", "sales.* by row")
	ready := v.get(compareWork).press("Compare").says(200, "Ready to merge", "merged by row")
	require.NotContains(t, ready.form("Merge into main").fields, "granularity")
	require.NotContains(t, ready.form("Merge into main").fields, "on-conflict")
	ready.press("Compare", "granularity", "table").press("Compare").says(200, "1 conflict to resolve")

	ready.press("Merge into main").says(200, "Merged.")
	require.Equal(t, map[int64]int64{1: 7, 2: 8}, s.values("main"))
}

func TestConflictingRowsAreShownAndSettled(t *testing.T) {
	for choice, want := range map[string]map[int64]int64{
		"source-rows": {1: 7, 3: 0, 4: 0},
		"target-rows": {1: 8, 2: 8, 3: 0, 4: 0},
		"source":      {1: 7, 3: 0},
	} {
		t.Run(choice, func(t *testing.T) {
			s := serve(newLake(t), nil)
			s.Write("main", keyByID())
			s.NewBranch("work", "main", sim.Update(sim.WithIDs(1), 7), sim.Delete(sim.WithIDs(2)), laketest.Add(3))
			s.Write("main", sim.Update(sim.All, 8), laketest.Add(4))

			open := s.visitor().get(compareWork+"&granularity=partition").follow("judge by row").says(200, "1 conflict")
			require.ElementsMatch(t, []string{"id 1 value 0 value 7 value 8", "id 2 value 0 deleted value 8"}, open.lines())
			require.Subset(t, open.texts("mark"), []string{"7", "8"})
			require.NotContains(t, open.texts("mark"), "0")
			open.take(choice).says(200, "1 conflict resolved").press("Merge into main").says(200, "Merged.")
			require.Equal(t, want, s.values("main"))
		})
	}
}

func TestWithoutAKeyAConflictOfRowsTakesAWholeSide(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", sim.Update(sim.WithIDs(1), 7))
	s.Write("main", sim.Update(sim.WithIDs(1), 8))
	open := s.visitor().get(compareByRow).says(200, "icefork.merge.key", "id 1 month 1")
	require.NotContains(t, open.source, "source-rows")
	open.take("source-rows").says(200, "1 conflict to resolve")
	open.take("source").press("Merge into main").says(200, "Merged.")
	require.Equal(t, map[int64]int64{1: 7, 2: 0}, s.values("main"))
}

func TestRowsThatBothSidesAppendedAreKeptOnceOrOnPurposeTwice(t *testing.T) {
	for name, setUp := range map[string][]sim.Operation{"with a key": {keyByID()}, "without": nil} {
		t.Run(name, func(t *testing.T) {
			s := serve(newLake(t), nil)
			s.Write("main", setUp...)
			s.NewBranch("work", "main", laketest.Add(3, 4))
			s.Write("main", laketest.Add(3, 5))
			s.NewBranch("copy", "main")

			open := s.visitor().get(compareWork).says(200, "1 conflict to resolve", "id 3", "no row")
			open.take("target-rows").press("Merge into main").says(200, "Merged.")
			require.Equal(t, []int64{1, 2, 3, 4, 5}, s.IDs("main"))
			open.press("Compare", "target", "copy").follow("keep all appended rows").press("Merge into copy")
			require.Equal(t, []int64{1, 2, 3, 3, 4, 5}, s.IDs("copy"))
		})
	}
}

func partitionedByMonth(lake *laketest.Lake) *laketest.Lake {
	lake.DropTable("main", laketest.Orders)
	lake.CreateTable("main", laketest.Orders, 2, "month")
	lake.Write("main", laketest.Add(1, 2))
	return lake
}

func TestAPossibleRerunIsAWarning(t *testing.T) {
	s := serve(partitionedByMonth(newLake(t)), nil)
	s.NewBranch("work", "main", laketest.AddIn(2, 3))
	s.Write("main", laketest.AddIn(2, 4))
	s.visitor().get(compareWork).says(200, "Ready to merge", "icefork.merge.key")
}

func TestConflictingPartitionsAreSettledAlone(t *testing.T) {
	s := serve(partitionedByMonth(newLake(t)), nil)
	s.NewBranch("work", "main", laketest.Overwrite(1, 3))
	s.Write("main", laketest.Overwrite(1, 4), laketest.AddIn(2, 5))
	s.visitor().get(compareWork+"&granularity=partition").says(200, "The conflict is in month=1").
		take("source-partitions").press("Merge into main").says(200, "Merged.")
	require.Equal(t, []int64{3, 5}, s.IDs("main"))
}
