package branching_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/query"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/proptest"
)

func randomWrite(random *rand.Rand) sim.Operation {
	a, b := 1+random.Int64N(10), 1+random.Int64N(10)
	ops := []sim.Operation{
		laketest.Add(a), laketest.Add(a, b), laketest.Add(a, b).WithoutStatistics(), sim.Upsert(sim.Rows(1, a)...),
		sim.Delete(sim.WithIDs(a)), sim.DeleteByPosition(sim.WithIDs(a, b)), sim.UpdateByPosition(sim.WithIDs(a), b),
		sim.DeleteEverywhere(a), sim.Compact(sim.WithIDs(a)).KeepingStaleDeletes(), sim.RewriteManifests(), sim.Upgrade(3),
	}
	return ops[random.IntN(len(ops))]
}

// breaches counts, for each broken term of the contract below, the rows that break it.
func breaches(orders, known []int64) (counts []int64) {
	for _, breaks := range []func(id int64) bool{
		func(id int64) bool { return id > 9 },
		func(id int64) bool { return slices.Contains(orders[slices.Index(orders, id)+1:], id) },
		func(id int64) bool { return !slices.Contains(known, id) },
	} {
		if count := len(orders) - len(slices.DeleteFunc(slices.Clone(orders), breaks)); count > 0 {
			counts = append(counts, int64(count))
		}
	}
	if len(orders) < 3 {
		counts = append(counts, 0)
	}
	return counts
}

func TestContractsAndCountsAgreeWithAScan(t *testing.T) {
	const contract = `{"min-rows": 3, "unique": [["id"]], "columns": [{"name": "id", "max": 9,
		"references": {"table": {"namespace": ["sales"], "name": "customers"}, "column": "id"}}]}`
	for seed := range proptest.Seeds(t, 1, 6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l, random := guarded(t, contract), rand.New(rand.NewPCG(seed, 0))
			for step := range 15 {
				branch := fmt.Sprint("b", step)
				l.NewBranch(branch, "main")
				for range 1 + random.IntN(3) {
					l.WriteTo(branch, []string{laketest.Orders, customers}[random.IntN(2)], randomWrite(random))
				}
				requireCounted(l, branch)

				_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: branch})
				want := breaches(l.IDs(branch), sim.IDs(l.Scan(branch, customers)))
				if want == nil {
					l.OK(err)
					continue
				}
				require.Error(t, err)
				var counts []int64
				for _, v := range branching.AsFailure(err).Violations {
					counts = append(counts, v.Count)
				}
				require.Equal(t, want, counts, err)
			}
		})
	}
}

// requireCounted checks the orders' count on a branch, and the rows that it gained over main.
func requireCounted(l *laketest.Lake, branch string) {
	rows, orders := int64(len(l.IDs(branch))), listed(l, branch)[1]
	require.True(l.T, orders.Rows == rows || orders.RowsAtMost && orders.Rows > rows, "%+v, not %d", orders, rows)
	diff, err := query.New(l.Lake).Diff(l.Ctx, spec.DiffQuery{From: "main", To: branch}, spec.Page{})
	l.OK(err)
	for _, change := range diff.Changes {
		if d := change.Details; change.Identifier.Name == "orders" && !d.Added.RowsAtMost && !d.Removed.RowsAtMost {
			require.Equal(l.T, rows-int64(len(l.IDs("main"))), d.Added.Rows-d.Removed.Rows)
		}
	}
}
