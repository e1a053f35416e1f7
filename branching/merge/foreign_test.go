package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// asOldDuckDB gives a write the summary that DuckDB 1.5.3 gives to all of its writes.
func asOldDuckDB(op sim.Operation) sim.Operation {
	return op.Mislabelled(iceberg.OperationOverwrite).
		WithSummary(laketest.Pairs("deleted-data-files", "0", "total-files-size", ""))
}

func TestAnInsertThatIsLabelledAnOverwriteIsJudgedByItsFiles(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", asOldDuckDB(laketest.AddIn(1, 5)))
	l.Write("dev", asOldDuckDB(laketest.AddIn(1, 6)), laketest.AddIn(1, 7), sim.Expire(1))
	l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7)

	l.Write("main", laketest.AddIn(1, 8))
	l.Write("dev", asOldDuckDB(sim.DeleteByPosition(sim.WithIDs(1))))
	l.merge("dev", "main", byDefault).clashes()
}

func TestTheNameMappingFollowsTheOtherSidesColumns(t *testing.T) {
	const mapping = `[ {"field-id": 2, "names": ["month"]}, {"field-id": 1, "names": ["id", "key"]} ]`
	setMapping := sim.SetProperty(iceberg.NameMappingProperty, mapping)
	for name, c := range map[string]struct {
		other []sim.Operation
		want  string
	}{
		"no change of schema": {nil, mapping},
		"an added column": {
			[]sim.Operation{sim.AddColumn("note", "string", false)},
			`[{"field-id":1,"names":["id","key"]},{"field-id":2,"names":["month"]},{"field-id":5,"names":["note"]}]`,
		},
		"a renamed column, and a name that moves": {
			[]sim.Operation{sim.AlterColumn("id", "name", "number"), sim.AddColumn("key", "string", false)},
			`[{"field-id":1,"names":["id","number"]},{"field-id":2,"names":["month"]},{"field-id":5,"names":["key"]}]`,
		},
		"a mapping on both sides": {
			[]sim.Operation{sim.AddColumn("note", "string", false), sim.SetProperty(iceberg.NameMappingProperty,
				`[{"names":["key","id"],"field-id":1},{"names":["note"],"field-id":5},{"names":["month"],"field-id":2}]`)},
			`[{"field-id":1,"names":["id","key"]},{"field-id":2,"names":["month"]},{"field-id":5,"names":["note"]}]`,
		},
	} {
		for mapper, other := range laketest.Pairs("dev", "main", "main", "dev") {
			l := forked(t, 2)
			l.Write(mapper, setMapping, laketest.AddIn(1, 5))
			l.Write(other, append(c.other, laketest.AddIn(1, 6))...)
			l.merge("dev", "main", byDefault).succeeds()
			require.Equal(t, c.want, l.Metadata("main").Properties[iceberg.NameMappingProperty], name)
		}
	}
}

func TestOnlyTheFilesThatDifferCountAgainstTheMemoryBudget(t *testing.T) {
	l := forked(t, 2, appendFiles(100, 2000).WithoutStatistics())
	l.Engine.SkipDataFiles = true
	l.UseFiles(tableio.NewFiles(l.Files().Warehouse()).WithBudget(memory.NewBudget(500_000)))
	l.Write("main", sim.RewriteManifests(), laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6))
	l.merge("dev", "main", byDefault).succeeds()

	l.Write("main", laketest.AddIn(1, 7))
	l.Write("dev", appendFiles(10_000, 2000))
	require.EqualValues(t, 2000, l.diff("dev^1", "dev")[0].Details.Added.Files)
	refused := l.merge("dev", "main", spec.MergeOptions{})
	refused.fails(fault.TooLarge)
	require.ErrorContains(t, refused.err, "--memory-budget")
}
