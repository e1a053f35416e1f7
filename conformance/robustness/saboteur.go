//go:build conformance && unix

package robustness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// planFaults returns every kind once, as far as count allows, and draws the others by weight.
func planFaults(random *rand.Rand, count int) []faultKind {
	plan := faultKinds()
	var urn []faultKind
	for _, kind := range plan {
		urn = append(urn, slices.Repeat([]faultKind{kind}, kind.weight)...)
	}
	for len(plan) < count {
		plan = append(plan, urn[random.IntN(len(urn))])
	}
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan[:count]
}

// saboteur injects one fault.
type saboteur struct {
	*cluster
	ctx    context.Context
	random *rand.Rand
	// anyCommit lets it meet the transactions of GC, sweeps, new branches and stored refusals too.
	anyCommit bool
	injection injection
}

// inject tries until the fault has hit.
func (s *saboteur) inject(kind faultKind, log *recorder) error {
	for {
		s.injection = injection{Kind: kind.name, Start: log.now()}
		hit, err := kind.inject(s)
		if err != nil {
			return fmt.Errorf("the fault %q, begun at %s: %w", kind.name, s.injection.Start, err)
		}
		if hit {
			s.injection.End = log.now()
			log.update(func(h *history) { h.Faults = append(h.Faults, s.injection) })
			return nil
		}
	}
}

func (s *saboteur) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

func atCommit(strike func(*saboteur, *heldCommit) (bool, error)) func(*saboteur) (bool, error) {
	return func(s *saboteur) (bool, error) {
		trap := s.commits.ofClient
		if s.anyCommit {
			trap = s.commits.ofAnything
		}
		select {
		case held := <-trap:
			defer close(held.released)
			s.injection.Labels = held.labels
			defer func(began time.Time) { s.injection.Stall = time.Since(began) }(time.Now())
			return strike(s, held)
		case <-s.ctx.Done():
			return false, fmt.Errorf("no COMMIT came: %w", s.ctx.Err())
		}
	}
}

func onClientWrite(choose func(*saboteur) tampering) func(*saboteur) (bool, error) {
	return func(s *saboteur) (bool, error) { return s.ensnare(s.clientSnares.writes, choose(s), 0) }
}

func onStorage(requests func(*cluster) chan snare, tamper tampering) func(*saboteur) (bool, error) {
	// Half of the faults meet the first two retries as well.
	const repeats = 2
	return func(s *saboteur) (bool, error) {
		return s.ensnare(requests(s.cluster), tamper, s.random.IntN(2)*repeats)
	}
}

func (s *saboteur) ensnare(requests chan snare, tamper tampering, repeats int) (bool, error) {
	hit := make(chan bool, 1)
	select {
	case requests <- snare{tamper, repeats, hit}:
		return <-hit, nil
	case <-s.ctx.Done():
		return false, fmt.Errorf("no request came: %w", s.ctx.Err())
	}
}

// busyReplica returns a replica that was sent a write a moment ago.
func (s *saboteur) busyReplica() (*replica, error) {
	chosen := make(chan *httpProxy, 1)
	watch := snare{tamper: func(p *httpProxy, w http.ResponseWriter, r *http.Request) bool {
		chosen <- p
		return pass(p, w, r)
	}}
	select {
	case s.clientSnares.writes <- watch:
	case <-s.ctx.Done():
		return nil, fmt.Errorf("no request came: %w", s.ctx.Err())
	}
	front := <-chosen
	time.Sleep(s.upTo(20 * time.Millisecond))
	return s.replicas[slices.IndexFunc(s.replicas, func(r *replica) bool { return r.front == front })], nil
}

func (s *saboteur) bounceDatabase(end func()) error {
	end()
	return s.database.Start()
}
