//go:build conformance && unix

package robustness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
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
type collections struct {
	succeeded, killed, files, nodes int64
	// unfinished tells of the jobs that failed or left garbage, though their replica lived.
	unfinished []string
}

func (s *suite) keepCollecting(ctx context.Context) {
	for sleep(ctx, gcInterval) {
		// A fault may meet the request, or the last job may be a killed one that still counts as running.
		_ = s.collect(ctx, retainHistory, minFileAge)
	}
}

func (s *suite) collect(ctx context.Context, history, fileAge time.Duration) error {
	retention := spec.Retention{RetainHistory: new(spec.Duration(history)), MinFileAge: new(spec.Duration(fileAge))}
	runner := s.replicas[rand.IntN(replicaCount)]
	deaths := runner.deaths.Load()
	job, err := runner.api.StartGC(ctx, spec.GCRequest{Apply: true, Retention: retention})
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
	switch {
	case job.State == spec.JobSucceeded && job.LeftCount+job.SparedCount == 0:
		s.collected.succeeded++
		return nil
	case strings.Contains(job.Error, "interrupted") && runner.deaths.Load() > deaths:
		s.collected.killed++
	default:
		s.collected.unfinished = append(s.collected.unfinished, fmt.Sprintf("%s: %+v", runner.name, job))
	}
	return fmt.Errorf("the collection did not finish: %+v", job)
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
		Table:     &spec.Identifier{Namespace: spec.Namespace{namespace}, Name: fleeting},
		OlderThan: new(spec.Duration(time.Second)),
	}
	for sleep(stop, 4*s.beat) {
		limited, cancel := context.WithTimeout(ctx, longTimeout)
		if expiry, err := s.api().ExpireSnapshots(limited, r.pickBranch(random), request); err == nil &&
			expiry.Status == spec.StatusApplied {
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
