package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Lease keeps a run open with heartbeats, until it is released.
type Lease struct {
	run spec.Run
	// Lost receives the server's error if something else ends the run.
	Lost chan error
	// Release stops the heartbeats.
	Release func()
	isLost  atomic.Bool
}

// HoldLease starts the heartbeats. They continue after an interrupt, since the command may take time to stop.
func HoldLease(ctx context.Context, a *command.App, run spec.Run) *Lease {
	return holdLease(ctx, a, run, &tail{})
}

// holdLease sends stderr with each heartbeat, so that a run has some even if this process is killed.
func holdLease(ctx context.Context, a *command.App, run spec.Run, stderr *tail) *Lease {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	lease := &Lease{run: run, Lost: make(chan error, 1), Release: cancel}
	interval := time.Duration(max(run.LeaseSeconds, 1)) * time.Second / 3
	go func() {
		for pause := interval; command.Sleep(ctx, pause); {
			_, err := command.WithTimeout(ctx, func(ctx context.Context) (spec.Run, error) {
				return a.Client.HeartbeatRun(ctx, run.ID, spec.RenewRunRequest{Stderr: stderr.text(true)})
			})
			if errors.Is(err, fault.RunState) || errors.Is(err, fault.NoSuchRun) {
				lease.isLost.Store(true)
				lease.Lost <- err
				return
			}
			pause = interval
			if err != nil {
				pause = min(interval, command.MaxBackoff)
			}
		}
	}()
	return lease
}

// addLeaseFlag leaves *seconds nil unless the flag is given.
func addLeaseFlag(cmd *cobra.Command, seconds **int64, byDefault string) {
	cmd.Flags().Var(term.NewFlag("DURATION", func(text string) error {
		var length term.DurationFlag
		if err := length.Set(text); err != nil {
			return err
		}
		if time.Duration(length) < time.Second {
			return errors.New("a lease is at least 1s")
		}
		*seconds = new(int64(time.Duration(length).Round(time.Second) / time.Second))
		return nil
	}), "lease", "fail the run after this long without a heartbeat, as in 90s, 12h or 3d (default: "+byDefault+")")
}
