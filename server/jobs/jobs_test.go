package jobs

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// replica is a server whose merges of etl into main wait at a gate.
type replica struct {
	*laketest.Lake
	jobs *Registry
	gate chan struct{}
	// started and stopped receive once for each merge that reaches the gate, and for each that is stopped there.
	started, stopped chan struct{}
}

// withReplicas runs a test on simulated time, with two servers of a lake whose branch etl has added the row 3.
func withReplicas(t *testing.T, test func(t *testing.T, a, b *replica)) {
	synctest.Test(t, func(t *testing.T) {
		l := laketest.WithOrders(t)
		_, err := l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "etl"})
		require.NoError(t, err)
		l.Write("etl", laketest.Add(3))
		test(t, newReplica(t, l), newReplica(t, l.Replica()))
	})
}

func newReplica(t *testing.T, l *laketest.Lake) *replica {
	r := &replica{
		Lake: l, jobs: New(l.Lake, Options{}), gate: make(chan struct{}),
		started: make(chan struct{}, 2*maxKept), stopped: make(chan struct{}, 2*maxKept),
	}
	t.Cleanup(r.jobs.Close)
	return r
}

// poll asks for the merge. The gate is inside the merge, after it has looked for a stored answer.
func (r *replica) poll(ctx context.Context, id string) (*spec.Outcome, *spec.Job, error) {
	call := Call{ID: id, Request: []byte("merge etl"), Wait: time.Second}
	return Await(ctx, r.jobs, call, func(ctx context.Context) (*spec.Outcome, error) {
		hooks := &merge.Hooks{
			Check: func(_, _ *store.Ref, _ *spec.Outcome) error {
				r.started <- struct{}{}
				select {
				case <-r.gate:
				case <-ctx.Done():
					r.stopped <- struct{}{}
				}
				return nil
			},
			InTx: func(*store.Tx) error { return nil },
		}
		return r.MergeWith(ctx, "main", spec.MergeRequest{Source: "etl"}, hooks)
	})
}

func (r *replica) requirePending(id string) {
	r.T.Helper()
	_, job, err := r.poll(r.Ctx, id)
	require.NoError(r.T, err)
	require.NotNil(r.T, job)
	require.Equal(r.T, id, job.ID)
}

func (r *replica) requireAnswer(id string) *spec.Outcome {
	r.T.Helper()
	outcome, job, err := r.poll(r.Ctx, id)
	require.NoError(r.T, err)
	require.Nil(r.T, job)
	require.Equal(r.T, spec.StatusApplied, outcome.Status)
	return outcome
}

func (r *replica) requireError(id string, want error) {
	r.T.Helper()
	_, _, err := r.poll(r.Ctx, id)
	require.ErrorIs(r.T, err, want)
}

func (r *replica) open() {
	close(r.gate)
	synctest.Wait()
}

func TestPollsJoinOneJobUntilItsAnswer(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		for range 5 {
			a.requirePending("k")
			time.Sleep(idleTimeout - time.Second)
		}
		_, _, err := Await[any](a.Ctx, a.jobs, Call{ID: "k", Request: []byte("another")}, nil)
		require.ErrorIs(t, err, fault.UnprocessableEntity)
		a.open()
		require.Equal(t, a.requireAnswer("k").Hash, a.requireAnswer("k").Hash)
		require.Len(t, a.started, 1)
		require.Zero(t, a.jobs.Kept())
		a.RequireRows("main", 1, 2, 3)
	})
}

func TestOnlyOneCopyOfAJobCommits(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, b *replica) {
		a.requirePending("k")
		b.requirePending("k")
		close(a.gate)
		b.open()
		require.Equal(t, a.requireAnswer("k").Hash, b.requireAnswer("k").Hash)
		a.RequireRows("main", 1, 2, 3)
		a.RequireRows("main^1", 1, 2)
	})
}

func TestAReplicaGivesTheAnswerOfAFasterOneAndStopsItsOwnCopy(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, b *replica) {
		a.requirePending("k")
		b.requirePending("k")
		a.open()
		require.Equal(t, b.requireAnswer("k").Hash, a.requireAnswer("k").Hash)
		require.Len(t, b.stopped, 1)
		require.ErrorIs(t, b.jobs.Cancel(b.Ctx, "k"), fault.JobState)
	})
}

func TestACancelAtOneReplicaHoldsForAll(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, b *replica) {
		a.requirePending("k")
		b.requirePending("k")
		require.NoError(t, b.jobs.Cancel(b.Ctx, "k"))
		require.NoError(t, b.jobs.Cancel(b.Ctx, "k"))
		a.open()
		require.Len(t, b.stopped, 1)
		a.requireError("k", fault.JobState)
		b.requireError("k", fault.JobState)
		a.RequireRows("main", 1, 2)
	})
}

func TestAJobIsItsPrincipalsAlone(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		admin := []spec.Grant{{Privilege: spec.PrivilegeAdmin}}
		other := access.With(t.Context(), access.New("bob", admin))
		a.Ctx = access.With(t.Context(), access.New("ann", admin))
		a.requirePending("k")
		own, job, err := Await(other, a.jobs, Call{ID: "k", Request: []byte("merge etl"), Wait: time.Second},
			func(context.Context) (string, error) { return "bob's", nil })
		require.NoError(t, err)
		require.Nil(t, job)
		require.Equal(t, "bob's", own)
		require.NoError(t, a.jobs.Cancel(other, "k"))
		a.open()
		a.requireAnswer("k")
	})
}

func TestShutdownChangesNothingAndAnotherServerTakesOver(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, b *replica) {
		a.requirePending("k")
		a.jobs.Close()
		require.Len(t, a.stopped, 1)
		a.requireError("k", errShutdown)
		a.RequireRows("main", 1, 2)
		b.open()
		b.requireAnswer("k")
	})
}

func TestAJobThatNobodyPollsIsStopped(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		a.requirePending("k")
		time.Sleep(idleTimeout + time.Second)
		require.Len(t, a.stopped, 1)
		require.Zero(t, a.jobs.Kept())
		a.RequireRows("main", 1, 2)
	})
}

func TestAJobThatTimedOutIsNotStartedAgainByARetry(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		a.jobs.Timeout = time.Minute
		a.requirePending("k")
		time.Sleep(time.Minute)
		a.requireError("k", ErrTimeout)
		a.requireError("k", ErrTimeout)
		require.Len(t, a.started, 1)
		a.RequireRows("main", 1, 2)
	})
}

func TestWorkStaysPartOfItsRequestWhileTheServerIsFullOrDraining(t *testing.T) {
	withReplicas(t, func(t *testing.T, full, draining *replica) {
		for i := range maxKept {
			full.requirePending(strconv.Itoa(i))
		}
		closed := make(chan struct{})
		close(closed)
		draining.jobs.Draining = closed
		for _, r := range []*replica{full, draining} {
			ctx, cancel := context.WithTimeout(r.Ctx, 10*time.Second)
			_, _, err := r.poll(ctx, "k")
			cancel()
			require.ErrorIs(t, err, errAbandoned)
			require.Len(t, r.stopped, 1)
		}
		full.RequireRows("main", 1, 2)
	})
}

func TestAPanicEndsOnlyItsJob(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		_, _, err := Await(a.Ctx, a.jobs, Call{ID: "k", Wait: time.Second}, func(context.Context) (int, error) { panic("x") })
		require.ErrorIs(t, err, fault.ErrPanic)
	})
}

func TestAJobReportsTheFilesThatItHasRead(t *testing.T) {
	withReplicas(t, func(t *testing.T, a, _ *replica) {
		a.Write("etl", laketest.Add(4))
		_, job, err := Await(a.Ctx, a.jobs, Call{ID: "k", Wait: time.Second}, func(ctx context.Context) (any, error) {
			query := spec.RowDiffQuery{DiffQuery: spec.DiffQuery{From: "main", To: "etl"}, Table: laketest.Orders}
			diff, err := a.DiffRows(ctx, query, spec.Page{})
			<-ctx.Done()
			return diff, err
		})
		require.NoError(t, err)
		require.GreaterOrEqual(t, job.FilesRead, int64(2))
		require.Positive(t, job.BytesRead)
		require.Equal(t, [2]int64{job.FilesTotal, job.BytesTotal}, [2]int64{job.FilesRead, job.BytesRead})
	})
}
