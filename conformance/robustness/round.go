//go:build conformance && unix

package robustness

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	faultsPerRound = 25
	branchPrefix   = "work-"
)

// round is a stretch of the run on branches of its own, which keeps tables and searches small.
// Its trunk starts from the empty tables of main.
// Side branches start from the trunk, and are merged into it again and again.
type round struct {
	trunk string
	mu    sync.Mutex
	sides []string
}

func (r *round) addSide(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sides = append(r.sides, name)
}

// pickSide returns one of the three newest.
func (r *round) pickSide(random *rand.Rand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sides[len(r.sides)-1-random.IntN(min(3, len(r.sides)))]
}

func (r *round) pickBranch(random *rand.Rand) string {
	return []string{r.trunk, r.pickSide(random)}[random.IntN(2)]
}

// playRound has the users work until all of the faults have hit, and in the last round until upkeep has had an effect.
func (s *suite) playRound(ctx context.Context, faults []faultKind, last bool) error {
	trunk, err := s.mustCreateBranch(ctx, "main")
	if err != nil {
		return err
	}
	side, err := s.mustCreateBranch(ctx, trunk)
	if err != nil {
		return err
	}
	if err := s.abandonRun(ctx); err != nil {
		return err
	}
	r := &round{trunk: trunk, sides: []string{side}}

	all, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	defer stop()
	for _, u := range s.users {
		all.Go(func() error { return u.work(ctx, working, r) })
	}
	random := s.newRandom()
	all.Go(func() error {
		s.keepExpiring(ctx, working, r, random)
		return nil
	})
	all.Go(func() error {
		defer stop()
		lanes, laneCtx := errgroup.WithContext(ctx)
		for l := range laneCount {
			random := s.newRandom()
			lanes.Go(func() error { return s.injectLane(laneCtx, random, l, faults) })
		}
		if err := lanes.Wait(); err != nil || !last {
			return err
		}
		return errors.Join(s.awaitSweep(ctx), s.awaitExpiry(ctx))
	})
	return all.Wait()
}

func (s *suite) injectLane(ctx context.Context, random *rand.Rand, l lane, faults []faultKind) error {
	for _, kind := range faults {
		if kind.lane != l {
			continue
		}
		if !sleep(ctx, time.Duration(random.Int64N(int64(2*s.beat)))) {
			return ctx.Err()
		}
		limited, cancel := context.WithTimeout(ctx, patience)
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		err := (&saboteur{cluster: s.cluster, ctx: limited, random: own, anyCommit: own.IntN(5) == 0}).inject(kind, s.log)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

var errNoAnswer = errors.New("no replica did it")

func (s *suite) mustCreateBranch(ctx context.Context, from string) (name string, err error) {
	err = eventually(ctx, "create a branch", func(ctx context.Context) (err error) {
		if name, err = s.users[0].createBranch(ctx, from); name == "" {
			return errors.Join(errNoAnswer, err)
		}
		return nil
	})
	return name, err
}

// eachBranch insists on doing something to every branch that the users made.
func (s *suite) eachBranch(ctx context.Context, what string, do func(context.Context, spec.Branch) error) error {
	return eventually(ctx, what, func(ctx context.Context) error {
		for branch, err := range s.api().Branches(ctx, spec.RefFilter{Name: branchPrefix}) {
			if err != nil {
				return err
			}
			if err := do(ctx, branch); err != nil {
				return err
			}
		}
		return nil
	})
}

// readEverything puts each table's last rows into the history, so that no write goes unseen.
func (s *suite) readEverything(ctx context.Context) error {
	return s.eachBranch(ctx, "read every table", func(ctx context.Context, branch spec.Branch) error {
		for _, name := range tableNames() {
			if loaded, err := s.users[0].load(ctx, branch.Name, name); loaded == nil {
				return errors.Join(errNoAnswer, err)
			}
		}
		return nil
	})
}

// seal records each branch's log and deletes the branch at that head, so that no late write can follow the record.
func (s *suite) seal(ctx context.Context) error {
	defer s.files.cache.Clear()
	return s.eachBranch(ctx, "record and delete the branches", func(ctx context.Context, branch spec.Branch) error {
		for commit, err := range s.api().Log(ctx, spec.LogFilter{Ref: branch.Name + "@" + branch.Hash, FirstParent: true}) {
			if err != nil {
				return err
			}
			s.log.update(func(h *history) { h.Commits[commit.Hash] = commit })
		}
		s.log.update(func(h *history) { h.Heads[branch.Name] = branch.Hash })
		if err := s.api().DeleteBranch(ctx, branch.Name, branch.Hash); !errors.Is(err, fault.NoSuchRef) {
			return err
		}
		return nil
	})
}
