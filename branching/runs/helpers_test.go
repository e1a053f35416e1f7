package runs

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// lake adds the runs, and the helpers that change them.
type lake struct {
	*laketest.Lake
	runs *Runs
}

func newLake(t *testing.T) *lake {
	t.Parallel()
	l := laketest.WithOrders(t)
	return &lake{l, New(l.Lake)}
}

func (l *lake) as(caller branching.Caller) *lake {
	return &lake{l.As(caller), l.runs}
}

func (l *lake) withKey(key string) *lake {
	return l.as(branching.Caller{IdempotencyKey: key, RequestHash: []byte(key)})
}

// open starts a run, and makes a commit on it of each operation.
func (l *lake) open(request spec.OpenRunRequest, ops ...sim.Operation) spec.Run {
	l.T.Helper()
	created, err := l.runs.Open(l.Ctx, request)
	l.OK(err)
	l.Write(created.Ref.Branch, ops...)
	return created.Ref
}

func (l *lake) show(r spec.Run) spec.Run {
	l.T.Helper()
	shown, err := l.runs.Run(l.Ctx, r.ID)
	l.OK(err)
	return shown
}

func (l *lake) commit(r spec.Run) spec.Run {
	l.T.Helper()
	committed, err := l.runs.Commit(l.Ctx, r.ID, spec.CommitRunRequest{})
	l.OK(err)
	require.Equal(l.T, spec.RunCommitted, committed.State)
	return committed
}

func (l *lake) tryCommit(r spec.Run) error { return l.commitWith(r, spec.CommitOptions{}) }

func (l *lake) commitWith(r spec.Run, options spec.CommitOptions) error {
	return laketest.ErrorOf(l.runs.Commit(l.Ctx, r.ID, spec.CommitRunRequest{CommitOptions: options}))
}

func (l *lake) fail(r spec.Run) error {
	return laketest.ErrorOf(l.runs.Fail(l.Ctx, r.ID, spec.FailRunRequest{Error: "out of memory"}))
}

func (l *lake) resume(r spec.Run) error {
	return laketest.ErrorOf(l.runs.Resume(l.Ctx, r.ID, spec.RenewRunRequest{}))
}

func (l *lake) heartbeat(r spec.Run) error {
	return laketest.ErrorOf(l.runs.Heartbeat(l.Ctx, r.ID, spec.RenewRunRequest{}))
}

// requireState also requires that the run has a branch unless it is committed.
func (l *lake) requireState(r spec.Run, state string) {
	l.T.Helper()
	shown := l.show(r)
	require.Equal(l.T, state, shown.State, shown.Error)
	if _, err := l.Branch(l.Ctx, shown.Branch); state == spec.RunCommitted {
		require.ErrorIs(l.T, err, fault.NoSuchRef)
	} else {
		l.OK(err)
	}
}
