package upkeep

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
)

// withReplicas runs a test on simulated time, with three servers of one lake.
func withReplicas(t *testing.T, test func(t *testing.T, replicas []*branching.Lake)) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		replicas := make([]*branching.Lake, 3)
		for i := range replicas {
			replicas[i] = laketest.Open(t, folder, time.Now).Lake
		}
		test(t, replicas)
	})
}

// serve runs a job on each replica until stop is called, or the test ends.
func serve(t *testing.T, job Job, onError func(error), replicas ...*branching.Lake) (stop func()) {
	ctx, cancel := context.WithCancel(laketest.Context(t))
	var running sync.WaitGroup
	for _, lake := range replicas {
		running.Go(func() { job.serve(ctx, lake, onError) })
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	synctest.Wait()
	return stop
}

func noErrors(t *testing.T) func(error) { return func(err error) { assert.NoError(t, err) } }

// advance moves the simulated time on, and waits until every server is idle again.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// hourly returns a job that counts its runs, and then calls run.
func hourly(count *atomic.Int32, run func(context.Context) error) Job {
	return Job{Name: "sweep", Every: time.Hour, Run: func(ctx context.Context) error {
		count.Add(1)
		return run(ctx)
	}}
}

func succeed(context.Context) error { return nil }

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAJobRunsOnceAnIntervalHoweverManyServersThereAre(t *testing.T) {
	withReplicas(t, func(t *testing.T, replicas []*branching.Lake) {
		var count atomic.Int32
		stop := serve(t, hourly(&count, succeed), noErrors(t), replicas...)
		advance(59 * time.Minute)
		require.Zero(t, count.Load())
		advance(time.Minute)
		require.EqualValues(t, 1, count.Load())
		advance(time.Hour)
		require.EqualValues(t, 2, count.Load())

		stop()
		advance(5 * time.Hour)
		serve(t, hourly(&count, succeed), noErrors(t), replicas...)
		require.EqualValues(t, 3, count.Load(), "the runs that were missed are made up for by one")
	})
}

func TestALongJobKeepsItsLease(t *testing.T) {
	withReplicas(t, func(t *testing.T, replicas []*branching.Lake) {
		var count atomic.Int32
		serve(t, hourly(&count, untilCancelled), noErrors(t), replicas...)
		advance(time.Hour + 4*leaseTerm)
		require.EqualValues(t, 1, count.Load())
	})
}

func TestAJobPassesToAnotherServerOnlyOnceItsLeaseHasExpired(t *testing.T) {
	withReplicas(t, func(t *testing.T, replicas []*branching.Lake) {
		var count atomic.Int32
		job, ctx := hourly(&count, succeed), laketest.Context(t)
		serve(t, job, noErrors(t), replicas...)()
		advance(time.Hour)
		// This server takes the lease, and is then suspended.
		wait, err := job.acquire(ctx, replicas[0], "suspended")
		require.NoError(t, err)
		require.Zero(t, wait)

		serve(t, job, noErrors(t), replicas[1:]...)
		advance(leaseTerm - time.Second)
		require.Zero(t, count.Load())
		advance(time.Second)
		require.EqualValues(t, 1, count.Load())

		// When it resumes, its next renewal cancels its own run.
		require.ErrorIs(t, hourly(&count, untilCancelled).runAndRenew(ctx, replicas[0], "suspended"), context.Canceled)
		require.ErrorIs(t, job.release(ctx, replicas[0], "suspended"), errLeaseLost)
	})
}

func TestAJobThatAShutdownCutShortIsDueAtOnce(t *testing.T) {
	withReplicas(t, func(t *testing.T, replicas []*branching.Lake) {
		var count atomic.Int32
		shutDown := serve(t, hourly(&count, untilCancelled), noErrors(t), replicas[0])
		advance(time.Hour)
		require.EqualValues(t, 1, count.Load())
		shutDown()
		serve(t, hourly(&count, succeed), noErrors(t), replicas[1:]...)
		require.EqualValues(t, 2, count.Load())
	})
}

func TestAJobThatPanicsIsReportedAndRunsAgain(t *testing.T) {
	withReplicas(t, func(t *testing.T, replicas []*branching.Lake) {
		var count, reported atomic.Int32
		buggy := hourly(&count, func(context.Context) error { panic("the cause") })
		serve(t, buggy, func(err error) {
			assert.ErrorContains(t, err, "the cause")
			reported.Add(1)
		}, replicas[0])
		advance(2 * time.Hour)
		require.EqualValues(t, 2, count.Load())
		require.EqualValues(t, 2, reported.Load())
	})
}
