package branching_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func mergeDev(l *laketest.Lake, request spec.MergeRequest) error {
	request.Source = "dev"
	return laketest.ErrorOf(l.Merge(l.Ctx, "main", request))
}

func underContract(c spec.Contract) spec.Rules {
	c.Table = laketest.OrdersID
	return spec.Rules{Contracts: []spec.Contract{c}, AllowBreakingChanges: true, AllowTableReplacement: true}
}

func TestContractsAreJudgedOnTheMergedTable(t *testing.T) {
	type ops = []sim.Operation
	const (
		limits     = `{"columns": [{"name": "id", "min": 0, "max": 9}]}`
		appendOnly = `{"append-only": true}`
		more       = "does more than append"
	)
	add, first, compact := laketest.Add, sim.WithIDs(1), sim.Compact(sim.All)
	for name, c := range map[string]struct {
		contract  string
		main, dev ops
		want      string
	}{
		"rows that only the union has": {`{"min-rows": 4}`, ops{add(3)}, ops{add(4)}, ""},
		"too few rows in the union":    {`{"min-rows": 5}`, ops{add(3)}, ops{add(4)}, "has 4 rows"},
		"rows after a position delete": {`{"min-rows": 1}`, nil, ops{sim.DeleteByPosition(first)}, ""},
		"rows after a deletion vector": {
			`{"min-rows": 2}`, nil, ops{sim.Upgrade(3), sim.DeleteByPosition(first)}, "has 1 row,",
		},
		"rows after an equality delete":    {`{"min-rows": 1}`, nil, ops{sim.DeleteEverywhere(1)}, ""},
		"too few after an equality delete": {`{"min-rows": 2}`, nil, ops{sim.DeleteEverywhere(1)}, "has 1 row,"},
		"the same once compacted":          {`{"min-rows": 1}`, nil, ops{sim.DeleteEverywhere(1), compact}, ""},
		"within the limits":                {limits, ops{add(0)}, ops{add(9)}, ""},
		"the source beyond a limit":        {limits, ops{add(3)}, ops{add(10)}, "holds 10"},
		"the target beyond a limit":        {limits, ops{add(-1)}, ops{add(3)}, "holds -1"},
		"a bad table that is not changed":  {limits, ops{add(-1)}, nil, ""},
		"a bad row deleted by position": {
			limits, nil, ops{add(10), sim.DeleteByPosition(sim.WithIDs(10))}, "",
		},
		"a bad row deleted by equality": {limits, nil, ops{add(3, 10), sim.DeleteEverywhere(10)}, ""},
		"a bad row rewritten away":      {limits, nil, ops{add(3, 10), sim.Delete(sim.WithIDs(10))}, ""},
		"a file without statistics": {
			`{"columns": [{"name": "id", "min": 0}]}`, nil, ops{add(3).WithoutStatistics()}, "",
		},
		"a bad row without statistics": {limits, nil, ops{add(3, 11, 10).WithoutStatistics()}, "holds 10, which is above"},
		"a column renamed away":        {limits, nil, ops{sim.AlterColumn("id", "name", "key")}, "id is missing"},
		"statistics follow a rename": {
			`{"columns": [{"name": "key", "max": 5}]}`, ops{add(6)}, ops{sim.AlterColumn("id", "name", "key")}, "key holds 6",
		},
		"a column added over older files": {
			`{"columns": [{"name": "age", "not-null": true}]}`, nil, ops{sim.AddColumn("age", "int", false)},
			"is null in 2 rows",
		},
		"a promotion of a contracted type": {
			`{"columns": [{"name": "month", "type": "int"}]}`, nil, ops{sim.AlterColumn("month", "type", "long")},
			"of type long, not int",
		},
		"a column that the target added": {
			`{"exact-columns": true, "columns": [{"name": "id"}, {"name": "month"}, {"name": "region"}, {"name": "value"}]}`,
			ops{sim.AddColumn("age", "int", false)}, ops{add(3)}, "age is not in the contract",
		},
		"a union of appends":                {appendOnly, ops{add(3), compact}, ops{add(4), compact}, ""},
		"an append, compacted and expired":  {appendOnly, nil, ops{add(3), compact, sim.Expire(1)}, ""},
		"a delete of the source's own rows": {appendOnly, nil, ops{add(3), sim.Delete(sim.WithIDs(3))}, ""},
		"a delete":                          {appendOnly, nil, ops{sim.Delete(first)}, more},
		"a position delete":                 {appendOnly, nil, ops{sim.DeleteByPosition(first)}, more},
		"an upsert":                         {appendOnly, nil, ops{sim.Upsert(sim.Row{ID: 1})}, more},
		"an update":                         {appendOnly, nil, ops{sim.Update(first, 7)}, more},
		"a replacement":                     {appendOnly, nil, ops{sim.ReplaceTable(sim.Rows(1, 1, 2, 3)...)}, more},
		"a delete labelled an append": {
			appendOnly, nil, ops{sim.Delete(first).Mislabelled(iceberg.OperationAppend)}, more,
		},
		"a delete labelled a compaction": {
			appendOnly, nil, ops{sim.Delete(first).Mislabelled(iceberg.OperationReplace)}, more,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := laketest.WithOrders(t)
			l.NewBranch("dev", "main", c.dev...)
			l.OK(l.TryCreateTable("dev", "sales.other"))
			l.Write("main", c.main...)
			var contract spec.Contract
			l.OK(json.Unmarshal([]byte(c.contract), &contract))
			l.MustSetRules("main", underContract(contract))
			head := l.Head("main")
			for _, dryRun := range []bool{true, false} {
				if err := mergeDev(l, spec.MergeRequest{CommitOptions: spec.CommitOptions{DryRun: dryRun}}); c.want == "" {
					l.OK(err)
				} else {
					l.Refused(err, fault.RuleViolation, c.want)
					v := branching.AsFailure(err).Violations[0]
					require.Equal(t, []any{spec.RuleContracts, laketest.OrdersID}, []any{v.Rule, v.Identifier})
				}
			}
			require.Equal(t, c.want == "", head != l.Head("main"))
		})
	}
}

func TestATableUnderContractKeepsItsName(t *testing.T) {
	l, ctx := laketest.WithOrders(t), laketest.Context(t)
	l.MustSetRules("main", underContract(spec.Contract{AppendOnly: true}))
	orders := l.Name("dev", laketest.OrdersID)
	drop := func() { l.OK(l.Catalog.Drop(ctx, spec.KindTable, orders)) }
	rename := func() { l.OK(l.Catalog.Rename(ctx, spec.KindTable, orders, laketest.ID("sales.old"))) }
	for _, remove := range []func(){drop, rename} {
		l.NewBranch("dev", "main")
		remove()
		l.Refused(mergeDev(l, spec.MergeRequest{}), fault.RuleViolation, "would no longer be a table's")
		l.OK(l.TryCreateTable("dev", laketest.Orders))
		l.Refused(mergeDev(l, spec.MergeRequest{}), fault.RuleViolation, "append-only")
		l.OK(l.DeleteBranch(ctx, "dev", ""))
	}
	require.Equal(t, []int64{1, 2}, l.IDs("main"))
}

func TestAContractFailsWhereAManifestListIsGone(t *testing.T) {
	l := laketest.WithOrders(t)
	l.NewBranch("dev", "main", laketest.Add(3))
	l.MustSetRules("main", underContract(spec.Contract{MinRows: 1}))
	l.OK(os.Remove(strings.TrimPrefix(l.Load("dev", laketest.Orders).Metadata.Current().ManifestList, "file://")))
	uncached := laketest.Open(t, l.Folder, l.Now)
	l.Refused(laketest.ErrorOf(uncached.Merge(laketest.Context(t), "main", spec.MergeRequest{Source: "dev"})),
		fault.RuleViolation,
		"a file cannot be read")
}

func TestMergeOnlyLetsItsExceptionsThrough(t *testing.T) {
	l, ctx := laketest.WithOrders(t), laketest.Context(t)
	namespace := func(levels ...string) error {
		return l.Catalog.CreateNamespace(ctx, l.Name("main", spec.Identifier{Namespace: levels}), nil)
	}
	l.MustSetRules("main", spec.Rules{
		MergeOnly: true, MergeOnlyExcept: []spec.Identifier{laketest.OrdersID, {Namespace: spec.Namespace{"streams"}}},
	})
	l.Write("main", laketest.Add(3))
	l.OK(namespace("streams", "web"))
	l.OK(l.TryCreateTable("main", "streams.web.clicks"))
	l.WriteTo("main", "streams.web.clicks", laketest.Add(1))
	l.OK(laketest.ErrorOf(l.Reset(ctx, "main", spec.ResetRequest{To: "main^1"})))
	for _, err := range []error{
		namespace("streams2"),
		namespace("sales", "orders"),
		l.TryCreateTable("main", "sales.orders2"),
		laketest.ErrorOf(l.Catalog.StageTable(ctx, l.Name("main", laketest.ID("sales.orders2")), sim.Definition(2))),
		l.Catalog.Rename(ctx, spec.KindTable, l.Name("main", laketest.OrdersID), laketest.ID("sales.moved")),
	} {
		l.Refused(err, fault.Forbidden, "merge-only")
	}
	l.Refused(l.TryWrite("main", laketest.Orders, sim.DropColumn("value")), fault.RuleViolation, "allow-breaking-changes")
}

func TestAMergeOnlyBranchIsUndoneThroughAnother(t *testing.T) {
	l := laketest.WithOrders(t)
	l.Write("main", laketest.Add(3))
	l.MustSetRules("main", spec.Rules{MergeOnly: true})
	l.NewBranch("dev", "main")
	l.OK(laketest.ErrorOf(l.Reset(laketest.Context(t), "dev", spec.ResetRequest{To: "main^1"})))
	l.OK(mergeDev(l, spec.MergeRequest{DeleteSource: true}))
	require.Equal(t, []int64{1, 2}, l.IDs("main"))
}

func TestEachCallNeedsTheChecksOfTheCommitThatItTakesFrom(t *testing.T) {
	for checked, calls := range map[string][]func(*laketest.Lake) (*spec.Outcome, error){
		"dev": {
			func(l *laketest.Lake) (*spec.Outcome, error) {
				return l.Merge(laketest.Context(t), "main", spec.MergeRequest{Source: "dev"})
			},
			func(l *laketest.Lake) (*spec.Outcome, error) {
				return l.FastForward(laketest.Context(t), "main", spec.FastForwardRequest{From: "dev"})
			},
			func(l *laketest.Lake) (*spec.Outcome, error) {
				return l.Reset(laketest.Context(t), "main", spec.ResetRequest{To: "dev"})
			},
			func(l *laketest.Lake) (*spec.Outcome, error) {
				return l.CherryPick(laketest.Context(t), "main", spec.PickRequest{Commit: "dev"})
			},
			func(l *laketest.Lake) (*spec.Outcome, error) {
				return l.RestoreTable(laketest.Context(t), "main", spec.RestoreTableRequest{Table: laketest.OrdersID, From: "dev"})
			},
		},
		"main^1": {func(l *laketest.Lake) (*spec.Outcome, error) {
			return l.Revert(laketest.Context(t), "main", spec.PickRequest{Commit: "main"})
		}},
	} {
		for _, call := range calls {
			l := laketest.WithOrders(t)
			l.Write("main", laketest.Add(3))
			l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"audit"}})
			l.NewBranch("dev", "main")
			l.OK(l.TryReportCheck("dev", "audit", spec.CheckPassed))
			l.Write("dev", laketest.Add(4))
			l.OK(l.TryReportCheck(checked, "another", spec.CheckPassed))
			l.Refused(laketest.ErrorOf(call(l)), fault.RuleViolation, `"audit" has not been reported`)
			l.OK(l.TryReportCheck(checked, "audit", spec.CheckFailed))
			l.Refused(laketest.ErrorOf(call(l)), fault.RuleViolation, `"audit" failed on `+l.Head(checked)[:8])
			l.OK(l.TryReportCheck(checked, "audit", spec.CheckPassed))
			outcome, err := call(l)
			l.OK(err)
			require.Equal(t, spec.StatusApplied, outcome.Status)
		}
	}
}

func TestRequiredChecksRefuseADirectWriteUnlessItsTableIsExcepted(t *testing.T) {
	l := laketest.WithOrders(t)
	l.CreateTable("main", "sales.clicks", 2)
	l.MustSetRules("main", spec.Rules{
		RequiredChecks: []string{"audit"}, MergeOnlyExcept: []spec.Identifier{laketest.ID("sales.clicks")},
	})
	l.OK(l.TryReportCheck("main", "audit", spec.CheckPassed))
	l.Refused(l.TrySetProperty("main", laketest.Orders, "a", "b"), fault.RuleViolation, "make it on another branch")
	l.WriteTo("main", "sales.clicks", laketest.Add(1))
}

func TestADropOrARenameIsABreakingChange(t *testing.T) {
	for name, change := range map[string]func(l *laketest.Lake, branch string) error{
		"drop": func(l *laketest.Lake, branch string) error {
			return l.Catalog.Drop(l.Ctx, spec.KindTable, l.Name(branch, laketest.OrdersID))
		},
		"rename": func(l *laketest.Lake, branch string) error {
			return l.Catalog.Rename(l.Ctx, spec.KindTable, l.Name(branch, laketest.OrdersID), laketest.ID("sales.moved"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := laketest.WithOrders(t)
			l.NewBranch("dev", "main")
			l.OK(change(l, "dev"))
			l.MustSetRules("main", spec.Rules{AllowTableReplacement: true})
			for _, err := range []error{
				mergeDev(l, spec.MergeRequest{}), change(l, "main"),
				laketest.ErrorOf(l.Reset(l.Ctx, "main", spec.ResetRequest{To: "dev"})),
			} {
				l.Refused(err, fault.RuleViolation, "sales.orders: the table is dropped or renamed")
				require.Equal(t, spec.WarningBreakingSchemaChange, branching.AsFailure(err).Violations[0].Rule)
			}

			l.MustSetRules("main", spec.Rules{AllowBreakingChanges: true})
			require.Equal(t, []spec.Warning{{
				Code: spec.WarningBreakingSchemaChange, Identifier: laketest.OrdersID, Message: "the table is dropped or renamed",
			}}, l.MustMerge("dev", "main").Warnings)
		})
	}
}

func TestATableThatIsSwappedInUnderTheSameNameIsOnlyReplaced(t *testing.T) {
	l := laketest.WithOrders(t)
	l.MustSetRules("main", spec.Rules{AllowTableReplacement: true})
	l.NewBranch("dev", "main")
	l.CreateTable("dev", "sales.next", 2)
	l.DropTable("dev", laketest.Orders)
	l.RenameTable("dev", "sales.next", laketest.Orders)
	warnings := l.MustMerge("dev", "main").Warnings
	require.Len(t, warnings, 2)
	require.Equal(t, spec.WarningTableReplaced, warnings[0].Code)
	require.Equal(t, spec.WarningHistoryReplaced, warnings[1].Code)
}

func overriding(reason string) spec.CommitOptions {
	return spec.CommitOptions{Overrides: spec.Overrides{OverrideRules: true, Reason: reason}}
}

func TestAnOverrideSkipsTheRulesOnceAndIsRecorded(t *testing.T) {
	l := laketest.WithOrders(t)
	l.Write("main", laketest.Add(3))
	rules := underContract(spec.Contract{AppendOnly: true})
	rules.MergeOnly, rules.RequiredChecks = true, []string{"audit"}
	l.MustSetRules("main", rules)
	reset := func(options spec.CommitOptions) error {
		return laketest.ErrorOf(l.Reset(l.Ctx, "main", spec.ResetRequest{To: "main^1", CommitOptions: options}))
	}
	l.Refused(reset(overriding(" ")), fault.BadRequest, "needs a reason")
	l.Refused(reset(spec.CommitOptions{Overrides: spec.Overrides{Reason: "why"}}), fault.BadRequest, "override-rules")
	l.Refused(reset(spec.CommitOptions{Properties: map[string]string{"override-reason": "x"}}), fault.BadRequest,
		"reserved")

	l.OK(reset(overriding("row 3 is a leak")))
	l.RequireRows("main", 1, 2)
	require.Equal(t, map[string]string{"override-rules": "true", "override-reason": "row 3 is a leak"},
		l.HeadCommit("main").Properties)
	l.Refused(reset(spec.CommitOptions{}), fault.Forbidden, "merge-only")
}

func TestRowsThatAnOverrideLetInAreJudgedAtTheNextChange(t *testing.T) {
	l := laketest.WithOrders(t)
	l.MustSetRules("main", underContract(spec.Contract{Columns: []spec.ColumnContract{{Name: "id", Max: []byte("9")}}}))
	l.Write("main", laketest.Add(3))
	l.NewBranch("dev", "main", laketest.Add(10))
	l.OK(mergeDev(l, spec.MergeRequest{CommitOptions: overriding("month end")}))
	l.Refused(l.TryWrite("main", laketest.Orders, laketest.Add(4)), fault.RuleViolation, "holds 10")
}

func TestRulesSetDuringAWriteBindIt(t *testing.T) {
	l := laketest.WithOrders(t)
	key, err := entry.Relations.Key(laketest.OrdersID)
	l.OK(err)
	l.Refused(laketest.ErrorOf(branching.Write(laketest.Context(t), l.Lake, l.Name("main", laketest.OrdersID).Ref,
		spec.CommitOptions{}, func(d *branching.Draft) (int, error) {
			l.MustSetRules("main", spec.Rules{MergeOnly: true})
			return 0, d.Put(laketest.Context(t), key, nil)
		})), fault.Forbidden, "merge-only")
	require.Equal(t, []int64{1, 2}, l.IDs("main"))
}

func TestWhatChangesBeforeAMergeLandsBindsIt(t *testing.T) {
	for says, happen := range map[string]func(*laketest.Lake){
		`"audit" failed`:       func(l *laketest.Lake) { l.OK(l.TryReportCheck("dev", "audit", spec.CheckFailed)) },
		"has 3 rows":           func(l *laketest.Lake) { l.MustSetRules("main", underContract(spec.Contract{MinRows: 9})) },
		"the branch has rules": func(l *laketest.Lake) { l.MustSetRules("dev", spec.Rules{}) },
	} {
		l := laketest.WithOrders(t)
		l.NewBranch("dev", "main", laketest.Add(3))
		l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"audit"}})
		l.OK(l.TryReportCheck("dev", "audit", spec.CheckPassed))
		head := l.Head("main")
		_, err := l.MergeWith(laketest.Context(t), "main", spec.MergeRequest{Source: "dev", DeleteSource: true},
			whilePrepared(func() { happen(l) }))
		l.Refused(err, fault.RuleViolation, says)
		require.Equal(t, head, l.Head("main"))
		require.Equal(t, []int64{1, 2, 3}, l.IDs("dev"))
	}
}

func TestACheckThatFailsAfterTheRulesPassedStopsTheMerge(t *testing.T) {
	l := laketest.WithOrders(t)
	l.NewBranch("dev", "main", laketest.Add(3))
	l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"audit"}})
	l.OK(l.TryReportCheck("dev", "audit", spec.CheckPassed))
	head, attempts := l.Head("main"), 0
	hooks := whilePrepared(func() {
		attempts++
		if attempts > 1 {
			l.OK(l.TryReportCheck("dev", "audit", spec.CheckFailed))
		}
	})
	// To the commit, this looks like a check that came just ahead of it in the queue.
	hooks.InTx = func(tx *store.Tx) error {
		dev, err := tx.Ref(laketest.Context(t), "dev")
		if err != nil {
			return err
		}
		return tx.PutCheck(store.Check{CommitID: dev.HeadID, Name: "audit", Status: spec.CheckFailed})
	}
	_, err := l.MergeWith(laketest.Context(t), "main", spec.MergeRequest{Source: "dev"}, hooks)
	l.Refused(err, fault.RuleViolation, `"audit" failed`)
	require.Equal(t, head, l.Head("main"))
}

// whilePrepared returns hooks that call happen after each attempt of a merge is prepared, and before it commits.
func whilePrepared(happen func()) *merge.Hooks {
	return &merge.Hooks{
		Check: func(_, _ *store.Ref, _ *spec.Outcome) error {
			happen()
			return nil
		},
		InTx: func(*store.Tx) error { return nil },
	}
}
