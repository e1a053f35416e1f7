package merge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// The four strategies.
var (
	byDefault        = spec.MergeOptions{}
	tableOrFail      = spec.MergeOptions{Granularity: spec.GranularityTable, OnConflict: spec.OnConflictFail}
	partitionOrFail  = spec.MergeOptions{Granularity: spec.GranularityPartition, OnConflict: spec.OnConflictFail}
	partitionOrUnion = spec.MergeOptions{Granularity: spec.GranularityPartition, OnConflict: spec.OnConflictUnionAppends}

	strategies = []spec.MergeOptions{tableOrFail, byDefault, partitionOrFail, partitionOrUnion}
)

// taking adds a resolution for orders.
func taking(options spec.MergeOptions, side string, partitions ...string) spec.MergeOptions {
	options.Resolutions = append(options.Resolutions, spec.Resolution{
		Identifier: laketest.ID(orders), Take: side, Partitions: partitions,
	})
	return options
}

// attempt is a merge or an undo that was tried on a branch.
type attempt struct {
	l              *lake
	branch, before string
	outcome        *spec.Outcome
	err            error
}

func (l *lake) try(branch string, call func() (*spec.Outcome, error)) attempt {
	a := attempt{l: l, branch: branch, before: l.HeadRef(branch)}
	a.outcome, a.err = call()
	return a
}

func (l *lake) merge(source, target string, options spec.MergeOptions) attempt {
	return l.try(target, func() (*spec.Outcome, error) {
		return l.Merge(l.Ctx, target, spec.MergeRequest{Source: source, MergeOptions: options})
	})
}

func (l *lake) fastForward(branch, from string, options spec.MergeOptions) attempt {
	return l.try(branch, func() (*spec.Outcome, error) {
		return l.FastForward(l.Ctx, branch, spec.FastForwardRequest{From: from, MergeOptions: options})
	})
}

func (l *lake) reset(branch, to string) attempt {
	return l.try(branch, func() (*spec.Outcome, error) { return l.Reset(l.Ctx, branch, spec.ResetRequest{To: to}) })
}

func (l *lake) restore(branch string, request spec.RestoreTableRequest) attempt {
	request.Table = laketest.ID(orders)
	return l.try(branch, func() (*spec.Outcome, error) { return l.RestoreTable(l.Ctx, branch, request) })
}

func (l *lake) restoreFrom(branch, from string) attempt {
	return l.restore(branch, spec.RestoreTableRequest{From: from})
}

func (l *lake) revert(branch, commit string, resolutions ...spec.Resolution) attempt {
	return l.try(branch, func() (*spec.Outcome, error) {
		return l.Revert(l.Ctx, branch, spec.PickRequest{Commit: commit, Resolutions: resolutions})
	})
}

func (l *lake) cherryPick(branch, commit string, resolutions ...spec.Resolution) attempt {
	return l.try(branch, func() (*spec.Outcome, error) {
		return l.CherryPick(l.Ctx, branch, spec.PickRequest{Commit: commit, Resolutions: resolutions})
	})
}

// succeeds checks that the branch gained one commit, or none if it was up to date.
func (a attempt) succeeds() *spec.Outcome {
	t := a.l.T
	t.Helper()
	require.NoError(t, a.err)
	head := a.l.HeadCommit(a.branch)
	require.Equal(t, head.Hash, a.outcome.Hash)
	if a.outcome.Status == spec.StatusUpToDate {
		require.Equal(t, a.before, "@"+head.Hash)
	} else {
		require.Equal(t, spec.StatusApplied, a.outcome.Status)
		require.Equal(t, a.before, "@"+head.Parents[0])
	}
	return a.outcome
}

// gives checks that the attempt succeeded and left these rows in orders.
func (a attempt) gives(ids ...int64) *spec.Outcome {
	a.l.T.Helper()
	outcome := a.succeeds()
	a.l.RequireRows(a.branch, ids...)
	return outcome
}

// fails checks the kind of the error, and that nothing was changed.
func (a attempt) fails(kind fault.Kind) {
	a.l.T.Helper()
	require.ErrorIs(a.l.T, a.err, kind)
	require.Equal(a.l.T, a.before, a.l.HeadRef(a.branch))
}

func (a attempt) conflicts() []spec.Conflict {
	a.l.T.Helper()
	a.fails(fault.MergeConflict)
	var failure *spec.Failure
	require.ErrorAs(a.l.T, a.err, &failure)
	require.NotEmpty(a.l.T, failure.Conflicts)
	return failure.Conflicts
}

// conflictsAs checks that there is one conflict, for this reason.
func (a attempt) conflictsAs(reason string) spec.Conflict {
	a.l.T.Helper()
	conflicts := a.conflicts()
	require.Len(a.l.T, conflicts, 1)
	require.Equal(a.l.T, reason, conflicts[0].Reason, conflicts[0].Message)
	return conflicts[0]
}

func (a attempt) clashes() spec.Conflict {
	a.l.T.Helper()
	return a.conflictsAs(spec.ReasonBothChanged)
}

func warningCodes(outcome *spec.Outcome) (codes []string) {
	for _, warning := range outcome.Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

// inVersions runs a test for each format version from the given one up.
func inVersions(t *testing.T, from int, test func(t *testing.T, version int)) {
	t.Parallel()
	for version := from; version <= 3; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) { test(t, version) })
	}
}
