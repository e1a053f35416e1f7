package accesstest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestARunsStderrComesFromItsOpenerAndGoesToItsReaders(t *testing.T) {
	l := newLake(t)
	ada, bob := l.as("ada", readSales, writeOwn, mergeMain), l.as("bob", readSales, writeOwn, mergeMain)
	opened, err := l.runs.Open(ada, spec.OpenRunRequest{})
	l.OK(err)
	id := opened.Ref.ID

	l.must(l.runs.Heartbeat(ada, id, spec.RenewRunRequest{Stderr: "bad password=hunter2"}))
	l.must(l.runs.Fail(l.root, id, spec.FailRunRequest{Stderr: marker}))

	shown, err := l.runs.Run(ada, id)
	l.OK(err)
	require.Equal(t, "bad password=***", shown.Stderr)
	require.ErrorIs(t, laketest.ErrorOf(l.runs.Run(bob, id)), fault.NoSuchRun)
}

func TestOnlyItsOpenerReportsARunsStepsWithoutTheCheckPrivilege(t *testing.T) {
	l := newLake(t)
	ada, bob := l.as("ada", readSales, writeOwn, mergeMain), l.as("bob", readSales, writeOwn, mergeMain)
	opened, err := l.runs.Open(ada, spec.OpenRunRequest{})
	l.OK(err)
	branch := opened.Ref.Branch
	step := spec.CheckRequest{Name: spec.StepPrefix + "load", Status: spec.CheckPassed}

	l.must(l.ReportCheck(ada, branch, step))
	require.ErrorIs(t, laketest.ErrorOf(l.ReportCheck(bob, branch, step)), fault.Forbidden)
	require.ErrorIs(t, laketest.ErrorOf(l.ReportCheck(ada, branch+"^1", step)), fault.Forbidden)
	plain := spec.CheckRequest{Name: "load", Status: spec.CheckPassed}
	require.ErrorIs(t, laketest.ErrorOf(l.ReportCheck(ada, branch, plain)), fault.Forbidden)
	require.ErrorContains(t, rules.Validate(spec.Rules{RequiredChecks: []string{step.Name}}), "any run may pass")
}
