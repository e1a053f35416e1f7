package runs

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestACommitLandsEveryTableAndSaysWhoseItIs(t *testing.T) {
	l := newLake(t)
	r := l.as(branching.Caller{Principal: "ada"}).open(spec.OpenRunRequest{JobID: "nightly", ProjectID: "sales"},
		laketest.Add(3))
	l.OK(l.TryCreateTable(r.Branch, "sales.totals"))
	parents := []string{l.Head("main"), l.Head(r.Branch)}

	scheduler := l.as(branching.Caller{Principal: "airflow", Properties: map[string]string{"host": "w1", "user": "eve"}})
	committed, err := l.runs.Commit(scheduler.Ctx, r.ID, spec.CommitRunRequest{CommitOptions: spec.CommitOptions{
		Message: "Load May", Properties: map[string]string{"ticket": "7", "job-id": "other"},
	}})
	l.OK(err)
	commit, err := l.Commit(l.Ctx, "main")
	l.OK(err)
	require.Equal(t, parents, commit.Parents)
	require.Equal(t, []string{"Load May", "airflow"}, []string{commit.Message, commit.Committer.Name})
	require.Equal(t, map[string]string{
		"run-id": r.ID, "job-id": "nightly", "project-id": "sales", "user": "ada", "ticket": "7", "host": "w1",
	}, commit.Properties)
	require.Equal(t, []string{commit.Hash, commit.Hash}, []string{committed.Hash, committed.Outcome.Hash})
	require.Len(t, committed.Outcome.Changes, 2)
	l.requireState(r, spec.RunCommitted)

	l.Write("main", laketest.Add(4))
	require.Equal(t, committed, l.commit(r), "a repeat gives the first answer")
	l.RequireRows("main", 1, 2, 3, 4)
}

func TestARunThatWroteNothingMakesNoCommit(t *testing.T) {
	l := newLake(t)
	l.MustSetRules("main", spec.Rules{MergeOnly: true, RequiredChecks: []string{"audit"}})
	head, r := l.Head("main"), l.open(spec.OpenRunRequest{})
	committed := l.commit(r)
	require.Equal(t, []string{spec.StatusUpToDate, head, head}, []string{
		committed.Outcome.Status, committed.Hash, l.Head("main"),
	})
	l.requireState(r, spec.RunCommitted)
}

func TestAConflictFailsTheRunAndAResolutionMendsIt(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{}, sim.Overwrite(sim.All, sim.Row{ID: 9}))
	l.Write("main", laketest.Add(3))
	l.Refused(l.commitWith(r, spec.CommitOptions{DryRun: true}), fault.MergeConflict, "1 conflict")
	l.requireState(r, spec.RunOpen)

	l.Refused(l.withKey("first").tryCommit(r), fault.MergeConflict, "1 conflict")
	l.requireState(r, spec.RunFailed)
	l.RequireRows("main", 1, 2, 3)
	conflicts := l.show(r).Conflicts
	require.Len(t, conflicts, 1)
	require.Equal(t, conflicts, branching.AsFailure(l.tryCommit(r)).Conflicts)

	l.OK(l.resume(r))
	l.Refused(l.withKey("first").tryCommit(r), fault.MergeConflict, "1 conflict")
	l.requireState(r, spec.RunOpen)
	committed, err := l.runs.Commit(l.Ctx, r.ID, spec.CommitRunRequest{MergeOptions: spec.MergeOptions{
		Resolutions: []spec.Resolution{{Identifier: laketest.OrdersID, Take: spec.TakeSource}},
	}})
	l.OK(err)
	require.Empty(t, committed.Conflicts)
	l.RequireRows("main", 9)
}

func TestABrokenRuleFailsTheRun(t *testing.T) {
	l := newLake(t)
	l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"audit"}})
	r := l.open(spec.OpenRunRequest{Strict: new(false)}, laketest.Add(3))
	l.Refused(l.tryCommit(r), fault.RuleViolation, `"audit" has not been reported`)
	l.requireState(r, spec.RunFailed)
	require.Equal(t, spec.RuleRequiredChecks, l.show(r).Violations[0].Rule)

	l.OK(l.TryReportCheck(r.Branch, "audit", spec.CheckPassed))
	l.OK(l.resume(r))
	require.Empty(t, l.commit(r).Violations)
}

func TestAMistakeInTheRequestLeavesTheRunOpen(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{}, laketest.Add(3))
	l.Refused(l.commitWith(r, spec.CommitOptions{ExpectedHash: l.Head("main^1")}), fault.HeadMoved, "not at the expected")
	l.Refused(l.commitWith(r, spec.CommitOptions{Properties: map[string]string{"": "x"}}), fault.BadRequest, "needs a key")
	l.Refused(laketest.ErrorOf(l.runs.Commit(l.Ctx, r.ID,
		spec.CommitRunRequest{MergeOptions: spec.MergeOptions{Granularity: "cell"}})), fault.BadRequest, "granularity")

	dry, err := l.runs.Commit(l.withKey("k").Ctx, r.ID, spec.CommitRunRequest{
		CommitOptions: spec.CommitOptions{DryRun: true},
	})
	l.OK(err)
	require.Len(t, dry.Outcome.Changes, 1)
	l.requireState(r, spec.RunOpen)
	l.RequireRows("main", 1, 2)
	l.withKey("k").commit(r)
}

func TestAFailedCheckBlocksAStrictRunUntilItPasses(t *testing.T) {
	l := newLake(t)
	for i, before := range [][]sim.Operation{nil, {laketest.Add(9)}} {
		head, r := l.Head("main"), l.open(spec.OpenRunRequest{}, before...)
		l.OK(laketest.ErrorOf(l.ReportCheck(l.Ctx, r.Branch, spec.CheckRequest{
			Name: "totals", Status: spec.CheckFailed, Details: "2 are negative",
		})))
		l.Write(r.Branch, laketest.Add(int64(3+i)))
		l.OK(l.TryReportCheck(r.Branch, "keys", spec.CheckPassed))
		l.Refused(l.commitWith(r, spec.CommitOptions{DryRun: true}), fault.RuleViolation, "totals")
		l.Refused(l.tryCommit(r), fault.RuleViolation, "totals")
		require.Equal(t, []spec.Violation{
			{Rule: spec.RuleStrictRun, Message: `the check "totals" failed: 2 are negative`},
		}, l.show(r).Violations)
		for _, source := range []string{r.Branch, l.HeadRef(r.Branch)} {
			_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: source})
			l.Refused(err, fault.RuleViolation, "totals")
		}
		require.Equal(t, head, l.Head("main"))

		l.OK(l.resume(r))
		l.OK(l.TryReportCheck(r.Branch, "totals", spec.CheckPassed))
		require.Empty(t, l.commit(r).Outcome.Warnings)
	}
	l.RequireRows("main", 1, 2, 3, 4, 9)
}

func TestRunsThatForkedFromOneCommitKeepTheirChecksApart(t *testing.T) {
	l := newLake(t)
	bad, good, other := l.open(spec.OpenRunRequest{}), l.open(spec.OpenRunRequest{}), l.open(spec.OpenRunRequest{})
	l.Write(other.Branch, laketest.Add(4))
	l.Write(bad.Branch, laketest.Add(3))
	l.OK(l.TryReportCheck(bad.Branch+"@"+bad.Hash, "load", spec.CheckFailed))
	l.OK(l.TryReportCheck(good.Branch, "load", spec.CheckPassed))
	for at, want := range map[string]int{good.Branch: 1, "main": 0} {
		list, err := l.Checks(l.Ctx, at)
		l.OK(err)
		require.Len(t, list.Checks, want, at)
	}
	l.commit(good)
	l.commit(other)
	l.Refused(l.tryCommit(bad), fault.RuleViolation, "load")
}

func TestACheckOnABareHashCountsForTheRunThatIsThere(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{})
	l.OK(l.TryReportCheck("@"+r.Hash, "arrived", spec.CheckFailed))
	l.Write(r.Branch, laketest.Add(3))
	l.Refused(l.commitWith(r, spec.CommitOptions{DryRun: true}), fault.RuleViolation, "arrived")
	l.OK(l.commitWith(r, spec.CommitOptions{Overrides: spec.Overrides{AllowFailedChecks: true}}))
	require.Equal(t, spec.WarningCheckFailed, l.show(r).Outcome.Warnings[0].Code)
}

func TestAnOpenRunsWorkIsPublishedOnlyByItsCommit(t *testing.T) {
	l := newLake(t)
	l.NewBranch("feature", "main", laketest.Add(5))
	empty, r := l.open(spec.OpenRunRequest{}), l.open(spec.OpenRunRequest{}, laketest.Add(3))
	l.NewTag("half", r.Branch)
	l.NewBranch("child", r.Branch, laketest.Add(4))
	l.MustMerge("child", r.Branch)
	l.MustMerge("feature", r.Branch)
	l.OK(laketest.ErrorOf(l.FastForward(l.Ctx, "child", spec.FastForwardRequest{})))

	_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: empty.Branch})
	l.Refused(err, fault.RunState, empty.ID)
	for _, source := range []string{r.Branch, l.HeadRef(r.Branch), "half", "child"} {
		for _, err := range []error{
			laketest.ErrorOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: source})),
			laketest.ErrorOf(l.FastForward(l.Ctx, "main", spec.FastForwardRequest{From: source})),
			laketest.ErrorOf(l.Reset(l.Ctx, "main", spec.ResetRequest{To: source})),
		} {
			l.Refused(err, fault.RunState, r.ID)
		}
	}
	l.Refused(laketest.ErrorOf(l.CherryPick(l.Ctx, "main", spec.PickRequest{Commit: "half"})), fault.RunState, r.ID)

	l.MustMerge("feature", "main")
	l.OK(l.fail(r))
	l.MustMerge("half", "main")
	l.RequireRows("main", 1, 2, 3, 5)
}

func TestARunDoesNotInheritAFailedCheck(t *testing.T) {
	l := newLake(t)
	first := l.open(spec.OpenRunRequest{})
	l.OK(l.TryReportCheck(first.Branch, "arrived", spec.CheckFailed))
	l.Clock.Advance(time.Second)

	require.Empty(t, l.commit(l.open(spec.OpenRunRequest{})).Outcome.Warnings)
	l.Refused(l.tryCommit(first), fault.RuleViolation, "arrived")
}

func TestAFailedCheckIsOneWarningInALaxRun(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{Strict: new(false)}, laketest.Add(3))
	l.OK(l.TryReportCheck(r.Branch, "totals", spec.CheckFailed))
	l.Write(r.Branch, laketest.Add(4))
	want := []spec.Warning{{Code: spec.WarningCheckFailed, Message: `the check "totals" failed`}}
	require.Equal(t, want, l.commit(r).Outcome.Warnings)
	require.Equal(t, want, l.show(r).Outcome.Warnings)
}

func TestAFailingDatabaseLeavesTheRunUnmergedAndOpen(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{}, laketest.Add(3))
	head := l.Head("main")
	for _, statement := range []string{
		"UPDATE ON runs", "INSERT ON nodes", "INSERT ON commits", "DELETE ON refs", "UPDATE ON refs", "INSERT ON receipts",
	} {
		// The second also ends the transaction, as a full disk does.
		for _, way := range []string{"ABORT", "ROLLBACK"} {
			l.Exec(t, fmt.Sprintf("CREATE TRIGGER broken BEFORE %s BEGIN SELECT RAISE(%s, 'disk trouble'); END", statement, way))
			err := l.withKey("k").tryCommit(r)
			require.ErrorContains(t, err, "disk trouble", statement)
			require.Equal(t, fault.Unavailable, fault.KindOf(err))
			l.requireState(r, spec.RunOpen)
			require.Equal(t, head, l.Head("main"))
			l.Exec(t, "DROP TRIGGER broken")
		}
	}
	l.withKey("k").commit(r)
	l.RequireRows("main", 1, 2, 3)
}
