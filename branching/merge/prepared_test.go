package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// mergedByEngine has dev delete 1 and main delete 2. On the branch work, an engine then does ops to main's table.
func mergedByEngine(t *testing.T, version int, ops ...sim.Operation) (*lake, spec.MergeRequest) {
	l := forked(t, version, sim.SetProperty("icefork.merge.key", "id"))
	base := l.HeadRef("main")
	l.Write("dev", laketest.Overwrite(1, 2, 5), sim.SetProperty("owner", "dev"))
	l.Write("main", laketest.Overwrite(1, 1))
	l.NewBranch("work", "main")
	l.Write("work", ops...)
	return l, spec.MergeRequest{
		Source: "dev", MergeOptions: spec.MergeOptions{Granularity: spec.GranularityRow},
		Prepared: &spec.Prepared{
			Base: base, Source: l.HeadRef("dev"), Target: l.HeadRef("main"), Result: "work",
			Tables: []spec.Identifier{laketest.ID(orders)},
		},
	}
}

func (l *lake) send(request spec.MergeRequest) attempt {
	return l.try("main", func() (*spec.Outcome, error) { return l.Merge(l.Ctx, "main", request) })
}

func TestPreparedRowsLandOnTopOfLaterAppends(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l, request := mergedByEngine(t, version, laketest.Overwrite(1, 5))
		l.Write("main", laketest.AddIn(1, 6), laketest.AddIn(3, 7))
		before := l.Metadata("main")
		l.RowWorkLimit = 1

		outcome := l.send(request).gives(3, 4, 5, 6, 7)
		require.Equal(t, spec.ResolvedByRow, outcome.Changes[0].Resolution)
		require.Equal(t, l.HeadRef("dev"), "@"+l.HeadCommit("main").Parents[1])
		require.Equal(t, "dev", l.Metadata("main").Properties["owner"])
		l.requireHistoryKept("main", before)
		l.merge("main", "dev", byDefault).gives(3, 4, 5, 6, 7)
	})
}

func TestPreparedRowsAreRefusedOnceTheyAreOutOfDate(t *testing.T) {
	for name, meanwhile := range map[string]struct {
		branch string
		op     sim.Operation
	}{
		"the source writes":           {"dev", laketest.AddIn(3, 9)},
		"the target deletes":          {"main", sim.Delete(sim.InMonths(2))},
		"the target compacts":         {"main", sim.Compact(sim.InMonths(1, 2))},
		"the target adds a column":    {"main", sim.AddColumn("note", "string", false)},
		"the target appends that key": {"main", laketest.AddIn(3, 5)},
	} {
		t.Run(name, func(t *testing.T) {
			l, request := mergedByEngine(t, 2, laketest.Overwrite(1, 5))
			l.Write(meanwhile.branch, meanwhile.op)
			l.send(request).fails(fault.HeadMoved)
		})
	}
}

func TestAppendsThatCannotBeCheckedTakeUnionAll(t *testing.T) {
	l, request := mergedByEngine(t, 2, laketest.Overwrite(1, 5))
	l.Write("main", laketest.AddIn(3, 0, 9))
	l.RowWorkLimit = 1
	l.send(request).fails(fault.HeadMoved)
	request.OnConflict = spec.OnConflictUnionAll
	l.send(request).gives(0, 3, 4, 5, 9)
}

func TestPreparedRowsMustBeOnePlainSnapshot(t *testing.T) {
	for name, ops := range map[string][]sim.Operation{
		"two snapshots":    {laketest.Overwrite(1, 5), laketest.AddIn(3, 9)},
		"equality deletes": {sim.DeleteByEquality(sim.Rows(1, 1)...)},
		"another schema":   {sim.AddColumn("note", "string", false)},
		"another spec":     {sim.PartitionBy("id")},
	} {
		t.Run(name, func(t *testing.T) {
			l, request := mergedByEngine(t, 2, ops...)
			l.send(request).fails(fault.BadRequest)
		})
	}

	l, request := mergedByEngine(t, 2)
	request.Prepared.Result = "dev"
	l.send(request).fails(fault.BadRequest)
	request.Prepared.Tables = []spec.Identifier{laketest.ID("sales.absent")}
	l.send(request).fails(fault.BadRequest)
}
