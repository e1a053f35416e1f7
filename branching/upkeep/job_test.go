package upkeep

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
)

type replicas struct {
	t       *testing.T
	servers [3]*laketest.Lake
	elapsed atomic.Int64
}

func newReplicas(t *testing.T) *replicas {
	r, folder := &replicas{t: t}, t.TempDir()
	for i := range r.servers {
		r.servers[i] = laketest.Open(t, folder, func() time.Time { return time.Unix(1e9, r.elapsed.Load()) })
	}
	return r
}

// after lets time pass, gives every server a turn at once, and returns how many did the work.
func (r *replicas) after(passed time.Duration) int {
	r.elapsed.Add(int64(passed))
	var done atomic.Int64
	d := Job{Name: "sweep", Every: time.Hour, Run: func(context.Context) error {
		done.Add(1)
		return nil
	}}
	require.NoError(r.t, errors.Join(laketest.Together(len(r.servers), func(i int) error {
		_, err := d.runIfDue(laketest.Context(r.t), r.servers[i].Lake)
		return err
	})...))
	return int(done.Load())
}

func TestWorkIsDoneOnceAnIntervalHoweverManyServersThereAre(t *testing.T) {
	r := newReplicas(t)
	require.Equal(t, []int{0, 0, 1, 0, 1}, []int{
		r.after(0), r.after(59 * time.Minute), r.after(time.Minute), r.after(0), r.after(5 * time.Hour),
	})
}

func TestWorkPassesToAnotherServerOnlyOnceItsLeaseHasRunOut(t *testing.T) {
	r := newReplicas(t)
	r.after(0)
	r.elapsed.Add(int64(time.Hour))
	_, err := Job{Name: "sweep", Every: time.Hour, Run: func(context.Context) error {
		require.Equal(t, 0, r.after(leaseTerm-time.Second))
		require.Equal(t, 1, r.after(leaseTerm+time.Second))
		return nil
	}}.runIfDue(laketest.Context(t), r.servers[0].Lake)
	require.ErrorIs(t, err, errLeaseLost)
}

func TestWorkThatAShutdownCutShortIsTakenUpAtOnce(t *testing.T) {
	r := newReplicas(t)
	r.after(0)
	r.elapsed.Add(int64(time.Hour))
	ctx, shutDown := context.WithCancel(laketest.Context(t))
	_, err := Job{Name: "sweep", Every: time.Hour, Run: func(ctx context.Context) error {
		shutDown()
		return ctx.Err()
	}}.runIfDue(ctx, r.servers[0].Lake)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 1, r.after(0))
}

func TestWorkThatPanicsIsReportedAndDoneAgain(t *testing.T) {
	lake := laketest.Open(t, t.TempDir(), time.Now)
	ctx, stop := context.WithCancel(laketest.Context(t))
	var failures []error
	buggy := Job{Name: "sweep", Every: time.Millisecond, Run: func(context.Context) error { panic("the cause") }}
	buggy.Serve(ctx, lake.Lake, func(err error) {
		failures = append(failures, err)
		if len(failures) == 2 {
			stop()
		}
	})
	for _, err := range failures {
		require.ErrorContains(t, err, "the cause")
	}
}
