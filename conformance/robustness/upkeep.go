//go:build conformance && unix

package robustness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/icefork/icefork/spec"
)

// History goes quickly, so that GC has work. Young files stay for longer than any write takes.
const (
	retainHistory = 10 * time.Second
	minFileAge    = 2 * time.Minute
	gcInterval    = 5 * time.Second
)

// collections sums up the GC jobs that were seen to end.
type collections struct{ succeeded, failed, files, nodes int64 }

func (s *suite) keepCollecting(ctx context.Context) {
	for sleep(ctx, gcInterval) {
		// Faults make it fail, which is safe.
		_ = s.collect(ctx, retainHistory, minFileAge)
	}
}

func (s *suite) collect(ctx context.Context, history, fileAge time.Duration) error {
	retention := spec.Retention{RetainHistory: new(spec.Duration(history)), MinFileAge: new(spec.Duration(fileAge))}
	job, err := s.api().StartGC(ctx, spec.GCRequest{Apply: true, Retention: retention})
	if err != nil {
		return err
	}
	for job.State == spec.JobRunning {
		if !sleep(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
		if later, err := s.api().GC(ctx, job.ID); err == nil {
			job = later
		}
	}
	s.collected.files += job.Files
	s.collected.nodes += job.TreeNodes
	if job.State == spec.JobFailed {
		s.collected.failed++
		return errors.New(job.Error)
	}
	s.collected.succeeded++
	return nil
}

// abandonRun gives the replicas' sweeps something to race for: a run whose lease ends.
func (s *suite) abandonRun(ctx context.Context) error {
	return eventually(ctx, "open a run", func(ctx context.Context) error {
		_, _, err := s.api().OpenRun(ctx, spec.OpenRunRequest{Target: "main", LeaseSeconds: new(int64(1))})
		return err
	})
}

func (s *suite) awaitSweep(ctx context.Context) error {
	return eventually(ctx, "wait for a sweep", func(ctx context.Context) error {
		for _, err := range s.api().Runs(ctx, spec.RunFilter{State: spec.RunFailed}) {
			return err
		}
		return errors.New("no run has failed")
	})
}

// keepExpiring asks for it, since a replica's own schedule spares all that a branch has written.
func (s *suite) keepExpiring(ctx, stop context.Context, r *round, random *rand.Rand) {
	request := spec.ExpireRequest{
		Table: &spec.Identifier{Namespace: spec.Namespace{namespace}, Name: fleeting}, OlderThan: new(spec.Duration(time.Second)),
	}
	for sleep(stop, 4*s.beat) {
		limited, cancel := context.WithTimeout(ctx, longTimeout)
		if expiry, err := s.api().ExpireSnapshots(limited, r.pickBranch(random), request); err == nil && expiry.Status == spec.StatusApplied {
			s.hasExpired.Store(true)
		}
		cancel()
	}
}

func (s *suite) awaitExpiry(ctx context.Context) error {
	return eventually(ctx, "wait for snapshots to expire", func(context.Context) error {
		if !s.hasExpired.Load() {
			return errors.New("none has")
		}
		return nil
	})
}

// readFeed appends the events that follow those in seen.
func (s *suite) readFeed(ctx context.Context, seen *[]spec.Event) error {
	var after int64
	if len(*seen) > 0 {
		after = (*seen)[len(*seen)-1].ID
	}
	for event, err := range s.api().Events(ctx, after) {
		if err != nil {
			return err
		}
		*seen = append(*seen, event)
	}
	return nil
}

func (s *suite) followFeed(ctx context.Context) {
	for sleep(ctx, s.beat/2) {
		// After a failure it goes on from the last event that it got.
		_ = s.readFeed(ctx, &s.log.Followed)
	}
}

func (s *suite) verify(ctx context.Context) error {
	err := eventually(ctx, "verify", func(ctx context.Context) (err error) {
		s.verified, err = s.api().Verify(ctx)
		return err
	})
	if err == nil && s.verified.ProblemCount > 0 {
		return fmt.Errorf("verify found %d problems, the first being %+v", s.verified.ProblemCount, s.verified.Problems[0])
	}
	return err
}
