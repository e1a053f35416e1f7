package main

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// callTimeout gives up on a small call to a server that has stopped answering, so that it can be repeated.
	callTimeout = 15 * time.Second

	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// lease keeps a run open with heartbeats, until it is released.
type lease struct {
	run spec.Run
	// lost gets the server's answer if something else ends the run, and isLost stays set.
	lost    chan error
	isLost  atomic.Bool
	release func()
}

// holdLease goes on through an interrupt, since the command may take its time to stop.
func (a *app) holdLease(ctx context.Context, run spec.Run) *lease {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	held := &lease{run: run, lost: make(chan error, 1), release: cancel}
	interval := time.Duration(max(run.LeaseSeconds, 1)) * time.Second / 3
	go func() {
		for pause := interval; sleep(ctx, pause); {
			_, err := withTimeout(ctx, func(ctx context.Context) (spec.Run, error) {
				return a.client.HeartbeatRun(ctx, run.ID, spec.RenewRunRequest{})
			})
			if errors.Is(err, fault.RunState) || errors.Is(err, fault.NoSuchRun) {
				held.isLost.Store(true)
				held.lost <- err
				return
			}
			if pause = interval; err != nil {
				pause = min(interval, longestPause)
			}
		}
	}()
	return held
}

func withTimeout[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return call(ctx)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// isTransient is true of a lost connection and of a 5xx.
func isTransient(err error) bool {
	if failure, ok := errors.AsType[*spec.Failure](err); ok {
		return failure.Detail.Code >= http.StatusInternalServerError
	}
	return errors.Is(err, fault.Unavailable)
}

// persist makes a call that is safe to repeat, until it has an answer or patience runs out.
func (a *app) persist(ctx context.Context, patience time.Duration, call func() error) error {
	err := call()
	if !isTransient(err) || ctx.Err() != nil || patience <= 0 {
		return err
	}
	a.notes.line("warning: the server failed or did not answer; trying again for up to %s", patience)
	deadline := time.Now().Add(patience)
	for pause := firstPause; isTransient(err) && time.Now().Before(deadline) && sleep(ctx, pause); pause = min(2*pause,
		longestPause) {
		err = call()
	}
	return err
}

// addLeaseFlag leaves *seconds nil unless the flag is given.
func addLeaseFlag(cmd *cobra.Command, seconds **int64, byDefault string) {
	cmd.Flags().Var(checkedFlag{"DURATION", func(text string) error {
		var length durationFlag
		if err := length.Set(text); err != nil {
			return err
		}
		if time.Duration(length) < time.Second {
			return errors.New("a lease is at least 1s")
		}
		*seconds = new(int64(time.Duration(length).Round(time.Second) / time.Second))
		return nil
	}}, "lease", "fail the run after this long without a heartbeat, as in 90s, 12h or 3d (default: "+byDefault+")")
}
