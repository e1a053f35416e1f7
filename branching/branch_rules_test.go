package branching_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestABranchWithRulesKeepsItsName(t *testing.T) {
	l, ctx := laketest.WithOrders(t), laketest.Context(t)
	l.NewBranch("dev", "main", laketest.Add(3))
	l.MustSetRules("dev", spec.Rules{})
	for _, err := range []error{
		l.DeleteBranch(ctx, "DEV", ""), l.TryRenameBranch("dev", "other"), l.TryRenameBranch("dev", "Dev"),
		mergeDev(l, spec.MergeRequest{DeleteSource: true}),
		mergeDev(l, spec.MergeRequest{DeleteSource: true, CommitOptions: spec.CommitOptions{DryRun: true}}),
	} {
		l.Refused(err, fault.RuleViolation, "the branch has rules")
		require.Equal(t, spec.RuleProtected, branching.AsFailure(err).Violations[0].Rule)
	}
	require.Equal(t, []int64{1, 2}, l.IDs("main"))

	l.OK(l.DeleteRules(ctx, "dev"))
	l.OK(mergeDev(l, spec.MergeRequest{DeleteSource: true}))
}

func TestRulesAreStoredWithTheirBranchAlone(t *testing.T) {
	l, ctx := laketest.WithOrders(t), laketest.Context(t)
	rules := spec.Rules{MergeOnly: true, Contracts: []spec.Contract{{Table: laketest.OrdersID, MinRows: 100}}}
	l.MustSetRules("main", rules)
	l.Refused(laketest.ErrorOf(l.SetRules(ctx, "main", spec.Rules{RequiredChecks: []string{""}})), fault.BadRequest,
		"required-checks[0]")
	l.Refused(
		laketest.ErrorOf(l.SetRules(ctx, "main",
			spec.Rules{RequiredChecks: slices.Repeat([]string{strings.Repeat("c", 255)}, 5000)})), fault.BadRequest,
		"at most 1048576 bytes")
	l.Refused(laketest.ErrorOf(l.SetRules(ctx, "missing", rules)), fault.NoSuchRef, "missing")
	stored, err := laketest.Open(t, l.Folder, l.Now).Rules(ctx, "main")
	l.OK(err)
	require.Equal(t, rules, stored)

	l.NewBranch("dev", "main", sim.DropColumn("value"), sim.ReplaceTable())
	none, err := l.Rules(ctx, "dev")
	l.OK(err)
	require.Equal(t, spec.Rules{AllowBreakingChanges: true, AllowTableReplacement: true}, none)

	err = mergeDev(l, spec.MergeRequest{})
	l.Refused(err, fault.RuleViolation, "cannot change main: 3 broken rules: sales.orders: ")
	require.Len(t, branching.AsFailure(err).Violations, 3)
}

func TestACheckStaysWithItsCommit(t *testing.T) {
	l, ctx := laketest.WithOrders(t), branching.WithCaller(laketest.Context(t), branching.Caller{Principal: "ada"})
	l.OK(l.TryReportCheck("main", "totals", spec.CheckPassed))
	l.OK(l.TryReportCheck("main", "keys", spec.CheckPassed))
	again := spec.CheckRequest{Name: "totals", Status: spec.CheckFailed, Details: "line\x00\n"}
	reported, err := l.ReportCheck(ctx, "@"+l.Head("main"), again)
	l.OK(err)
	require.Equal(t, spec.CheckList{Hash: l.Head("main"), Checks: []spec.Check{
		{
			CheckRequest: spec.CheckRequest{Name: "keys", Status: spec.CheckPassed}, ReportedBy: "anonymous",
			ReportedAt: l.Now(),
		},
		{CheckRequest: again, ReportedBy: "ada", ReportedAt: l.Now()},
	}}, reported)

	l.Write("main", laketest.Add(3))
	for at, want := range map[string][]spec.Check{"main": {}, "main^1": reported.Checks} {
		list, err := l.Checks(ctx, at)
		l.OK(err)
		require.Equal(t, want, list.Checks)
	}

	l.Refused(l.TryReportCheck("main", "a\tb", spec.CheckPassed), fault.BadRequest, "name")
	l.Refused(l.TryReportCheck("main", "a", "ok"), fault.BadRequest, "passed or failed")
	l.Refused(l.TryReportCheck("missing", "a", spec.CheckPassed), fault.NoSuchRef, "missing")
	again.Details = strings.Repeat("d", 64<<10+1)
	l.Refused(laketest.ErrorOf(l.ReportCheck(ctx, "main", again)), fault.BadRequest, "details")

	l.Exec(t, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 998)
		INSERT INTO checks SELECT (SELECT MIN(commit_id) FROM checks), i, 'passed', x'00', '', 0, 0 FROM n`)
	l.Refused(l.TryReportCheck("main^1", "one more", spec.CheckPassed), fault.BadRequest, "at most 1000 checks")
	l.OK(l.TryReportCheck("main^1", "keys", spec.CheckFailed))
}
