package branching_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	customers   = "sales.customers"
	uniqueID    = `{"unique": [["id"]]}`
	toCustomers = `{"columns": [{"name": "id",
		"references": {"table": {"namespace": ["sales"], "name": "customers"}, "column": "id"}}]}`
)

// guarded returns a lake whose orders 1, 2 and 3 have passed a contract, and whose customers are 1 to 6.
func guarded(t *testing.T, contract string) *laketest.Lake {
	t.Parallel()
	l := laketest.WithOrders(t)
	l.CreateTable("main", customers, 2)
	l.WriteTo("main", customers, laketest.Add(1, 2, 3, 4, 5, 6))
	setContract(l, contract)
	l.Write("main", laketest.Add(3))
	return l
}

func setContract(l *laketest.Lake, contract string) {
	var c spec.Contract
	l.OK(json.Unmarshal([]byte(contract), &c))
	l.MustSetRules("main", underContract(c))
}

// requireBroken requires one violation, which shows the rows with these ids.
func requireBroken(l *laketest.Lake, err error, says, ids string) spec.Violation {
	l.T.Helper()
	l.Refused(err, fault.RuleViolation, says)
	violations := branching.AsFailure(err).Violations
	require.Len(l.T, violations, 1)
	var shown []string
	for _, row := range violations[0].Rows {
		shown = append(shown, string(row["id"]))
	}
	require.Equal(l.T, ids, strings.Join(shown, " "))
	return violations[0]
}

func tryOrders(l *laketest.Lake, op sim.Operation) error {
	return l.TryWrite("main", laketest.Orders, op)
}

func removeDataFiles(l *laketest.Lake, at string) {
	for e, err := range l.Files().LiveFiles(l.Ctx, l.Metadata(at), manifest.Paths) {
		l.OK(err)
		l.OK(os.RemoveAll(strings.TrimPrefix(e.Path, "file://")))
	}
}

func TestUniqueHoldsAgainstOldRowsNewRowsAndTheOtherSide(t *testing.T) {
	l := guarded(t, uniqueID)
	requireBroken(l, tryOrders(l, laketest.Add(4, 2)), "id must be unique, and 2 rows share a value, such as 2", "2 2")
	requireBroken(l, tryOrders(l, laketest.Add(9, 8, 9, 8, 7)), "4 rows share", "8 8 9 9")
	l.Write("main", sim.UpdateByPosition(sim.WithIDs(1), 5), sim.Upsert(sim.Rows(1, 2)...), sim.Compact(sim.All),
		sim.DeleteByPosition(sim.WithIDs(3)), laketest.Add(3))

	l.NewBranch("dev", "main", laketest.Add(7))
	l.Write("main", laketest.AddIn(2, 7))
	request := spec.MergeRequest{MergeOptions: spec.MergeOptions{OnConflict: "union-all"}}
	requireBroken(l, mergeDev(l, request), "such as 7", "7 7")
}

func TestAUniqueKeyMayHaveSeveralColumnsAndNulls(t *testing.T) {
	l := guarded(t, `{"unique": [["id", "month"]]}`)
	l.Write("main", laketest.AddIn(2, 1), sim.AddColumn("extra_a", "long", false))
	requireBroken(l, tryOrders(l, laketest.AddIn(2, 1)), "(id, month) must be unique", "1 1")

	setContract(l, `{"unique": [["extra_a"]]}`)
	l.Write("main", laketest.Add(8))
}

func TestAViolationCountsAllItsRowsAndShowsTwenty(t *testing.T) {
	l := guarded(t, `{"columns": [{"name": "id", "accepted-values": [1, 2, 3, 4]}]}`)
	l.Write("main", laketest.Add(1, 4))
	var ids []int64
	for id := range int64(30) {
		ids = append(ids, 29-id)
	}
	v := requireBroken(l, tryOrders(l, laketest.Add(ids...).RowsPerFile(7)),
		"holds 0, which is not an accepted value (one of 26 rows)", "0 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23")
	require.Equal(t, []any{int64(26), "month"}, []any{v.Count, v.Columns[1].Name})
}

func TestAnAppendWithinItsBoundsOpensNoDataFile(t *testing.T) {
	l := guarded(t, `{"min-rows": 1, "columns": [{"name": "id", "not-null": true, "min": 0, "max": 9}]}`)
	l.NewBranch("dev", "main", laketest.Add(4, 9))
	removeDataFiles(l, "dev")
	l.MustMerge("dev", "main")
}

func TestOnlyTheFirstChangeUnderAContractIsJudgedWhole(t *testing.T) {
	l := guarded(t, uniqueID)
	// From here on, a look at the old rows fails.
	removeDataFiles(l, "main")
	l.Write("main", laketest.Add(4))
	l.Restart()
	setContract(l, uniqueID)
	l.Write("main", laketest.Add(5))

	setContract(l, `{"unique": [["id"], ["id", "month"]]}`)
	l.Refused(tryOrders(l, laketest.Add(6)), fault.RuleViolation, "a file cannot be read")
}

func TestRowsThatCameWhileNoContractHeldAreJudged(t *testing.T) {
	l := guarded(t, uniqueID)
	l.OK(l.DeleteRules(l.Ctx, "main"))
	l.Write("main", laketest.Add(1))
	setContract(l, uniqueID)
	for range 2 {
		requireBroken(l, tryOrders(l, laketest.Add(9)), "such as 1", "1 1")
	}
	l.Write("main", sim.Delete(sim.WithIDs(1)))
}

func TestRowsThatAreNoLongerDeletedAreJudged(t *testing.T) {
	for name, remove := range map[string]sim.Operation{
		"by position": sim.DeleteByPosition(sim.WithIDs(10)), "by equality": sim.DeleteEverywhere(10),
	} {
		t.Run(name, func(t *testing.T) {
			l := guarded(t, `{"columns": [{"name": "id", "max": 9}]}`)
			l.NewBranch("dev", "main", laketest.Add(4, 10))
			bad := l.Metadata("dev").Current().ID
			l.Write("dev", sim.Tag("draft"), remove)
			l.MustMerge("dev", "main")
			requireBroken(l, tryOrders(l, sim.SetCurrent(bad)), "holds 10", "10")
		})
	}
}

func TestAnotherColumnUnderTheSameNameIsJudgedWhole(t *testing.T) {
	l := guarded(t, uniqueID)
	l.NewBranch("dev", "main", sim.AlterColumn("id", "name", "former"), sim.AlterColumn("value", "name", "id"))
	requireBroken(l, mergeDev(l, spec.MergeRequest{}), "3 rows share", "0 0 0")
}

func TestAReferenceHoldsFromBothEnds(t *testing.T) {
	l := guarded(t, toCustomers)
	l.Write("main", laketest.Add(4, 4))
	v := requireBroken(l, tryOrders(l, laketest.Add(5, 7)), "holds 7, which is not in sales.customers.id", "7")
	require.Equal(t, laketest.ID(customers), v.Referenced)

	for _, remove := range []sim.Operation{
		sim.Delete(sim.WithIDs(4, 5)), sim.DeleteByPosition(sim.WithIDs(4, 5)), sim.DeleteEverywhere(4, 5),
		sim.ReplaceTable(sim.Rows(1, 1, 2, 3)...),
	} {
		requireBroken(l, l.TryWrite("main", customers, remove), "holds 4", "4 4")
	}
	l.WriteTo("main", customers, sim.Update(sim.All, 7), sim.DeleteByPosition(sim.WithIDs(6)), sim.Compact(sim.All))
	requireBroken(l, l.TryWrite("main", customers, sim.AlterColumn("id", "name", "key")), "id is missing", "1 2 3 4 4")
	requireBroken(l, l.Catalog.Drop(l.Ctx, spec.KindTable, l.Name("main", laketest.ID(customers))),
		"no such table", "1 2 3 4 4")
}

func TestAReferenceIsJudgedOnTheMergedLake(t *testing.T) {
	l := guarded(t, toCustomers)
	l.NewBranch("dev", "main", laketest.Add(6, 7))
	l.WriteTo("dev", customers, laketest.Add(7))
	l.MustMerge("dev", "main")

	l.Write("dev", laketest.Add(5))
	l.WriteTo("main", customers, sim.Delete(sim.WithIDs(5)))
	requireBroken(l, mergeDev(l, spec.MergeRequest{}), "holds 5", "5")

	l.NewBranch("both", "main", laketest.Add(9))
	l.WriteTo("both", customers, sim.Delete(sim.WithIDs(1)))
	requireBroken(l, laketest.ErrorOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "both"})), "of 2 rows", "1 9")
}

func TestAReferenceHoldsAgainstAWriteThatLandsAfterItWasChecked(t *testing.T) {
	for first, second := range map[string]string{laketest.Orders: customers, customers: laketest.Orders} {
		t.Run(first, func(t *testing.T) {
			l := guarded(t, toCustomers)
			ops := map[string]sim.Operation{laketest.Orders: laketest.Add(5), customers: sim.Delete(sim.WithIDs(5))}
			l.NewBranch("dev", "main")
			l.WriteTo("dev", second, ops[second])
			key, err := entry.Relations.Key(laketest.ID(second))
			l.OK(err)
			dev, err := l.Resolve(l.Ctx, "dev")
			l.OK(err)
			written, err := l.StateOf(dev.Commit).Get(l.Ctx, key)
			l.OK(err)

			// The draft began before the other write, and so passes its check.
			attempts := 0
			_, err = branching.Write(l.Ctx, l.Lake, l.Name("main", laketest.OrdersID).Ref, spec.CommitOptions{},
				func(d *branching.Draft) (int, error) {
					if attempts++; attempts == 1 {
						l.WriteTo("main", first, ops[first])
					}
					return 0, d.Put(l.Ctx, key, written)
				})
			requireBroken(l, err, "holds 5", "5")
			require.Equal(t, 2, attempts)
		})
	}
}

func TestAppendOnlyShowsTheRowsThatWouldGo(t *testing.T) {
	l := guarded(t, `{"append-only": true}`)
	requireBroken(l, tryOrders(l, sim.Delete(sim.WithIDs(2))), "append-only", "2")
}

func TestAContractPastTheWorkLimitRefusesAndSaysSo(t *testing.T) {
	l := guarded(t, uniqueID)
	l.RowWorkLimit = 1
	l.Refused(tryOrders(l, laketest.Add(4)), fault.RuleViolation, "--row-work-limit")
}

func TestTheRowsThatAMergeWritesAreJudged(t *testing.T) {
	for _, mode := range []string{"copy-on-write", "merge-on-read"} {
		t.Run(mode, func(t *testing.T) {
			l := guarded(t, uniqueID)
			l.Write("main", sim.SetProperty("write.merge.mode", mode), sim.SetProperty("icefork.merge.key", "id"),
				sim.Overwrite(sim.All, rowOf(1, "east", 1), rowOf(2, "west", 2), rowOf(3, "north", 3)))
			setContract(l, `{"unique": [["id"], ["region", "value"]], "min-rows": 3}`)
			update := func(row sim.Row) sim.Operation { return sim.Overwrite(sim.WithIDs(row.ID), row) }
			// Each side keeps the contract. Only the row that has both changes equals row 2.
			l.NewBranch("dev", "main", update(rowOf(1, "west", 1)))
			l.Write("main", update(rowOf(1, "east", 2)))
			request := spec.MergeRequest{MergeOptions: spec.MergeOptions{Granularity: "row"}}
			for _, request.DryRun = range []bool{true, false} {
				requireBroken(l, mergeDev(l, request), `such as ("west", 2)`, "2 1")
			}

			l.Write("main", update(rowOf(1, "east", 4)))
			for _, request.DryRun = range []bool{true, false} {
				l.OK(mergeDev(l, request))
			}
			require.EqualValues(t, 3, listed(l, "main")[1].Rows)
		})
	}
}

func rowOf(id int64, region string, value int64) sim.Row {
	return sim.Row{ID: id, Month: 1, Region: region, Value: value}
}
