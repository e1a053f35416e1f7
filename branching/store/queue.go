package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/icefork/icefork/branching/deadline"
	"github.com/icefork/icefork/spec/fault"
)

const (
	maxBatch = 128
	// patience is how long a batch waits for the lock, or to learn its outcome.
	patience = 30 * time.Second
	// outagePatience is how long writes wait for a database that cannot be reached, counted from its first failure.
	outagePatience = 5 * time.Second
	retryPause     = 50 * time.Millisecond
)

var (
	errRefused = errors.New("the database refused the write, and nothing was changed")
	errBusy    = errors.New("another server has held the database's write lock for too long")
)

// queue is the group commit. One goroutine takes every write that is waiting
// and runs them, in turn, in one transaction.
//
// Invariants:
//   - No write is answered before its whole batch is on disk, or has failed. That
//     holds for refusals too, since they may rest on an earlier write of the batch.
//   - A write that is answered with an error changed nothing, unless the error is
//     fault.CommitStateUnknown. Every other failure of the database is fault.Unavailable.
type queue struct {
	jobs, loneJobs  chan *job
	closing, closed chan struct{}
	closeOnce       sync.Once
	// unwritable is set from when a batch finds the database read-only until CheckWritable finds otherwise.
	unwritable atomic.Bool

	// Only the queue's goroutine touches these.
	ids              idRange
	batchEra         int64
	receiptsSweptAt  int64
	unreachableSince time.Time
	// crowded is set while batches hold several writes. A lone writer never waits for company.
	crowded bool
}

type idRange struct{ next, end int64 }

type job struct {
	write func(*Tx) error
	err   error
	done  chan struct{}
}

// Write runs write alone against the latest state, and returns once its changes
// are on disk. It must be quick, as every other write waits, and may run again if its batch was not stored.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	return s.enqueue(ctx, s.jobs, write)
}

// WriteAlone is Write in a transaction of its own, for a write that must see the whole database through SQL.
func (s *Store) WriteAlone(ctx context.Context, write func(*Tx) error) error {
	return s.enqueue(ctx, s.loneJobs, write)
}

func (s *Store) enqueue(ctx context.Context, jobs chan<- *job, write func(*Tx) error) error {
	return deadline.Write(ctx, func() error { return s.submit(ctx, jobs, write) })
}

func (s *Store) submit(ctx context.Context, jobs chan<- *job, write func(*Tx) error) error {
	j := &job{write: write, done: make(chan struct{})}
	select {
	case jobs <- j:
		<-j.done
		return j.err
	case <-s.closing:
		return fault.Unavailable.Errorf("the server is shutting down; nothing was changed")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) stopQueue() {
	s.closeOnce.Do(func() { close(s.closing) })
	<-s.closed
}

func (s *Store) serveQueue() {
	defer close(s.closed)
	for {
		select {
		case first := <-s.jobs:
			s.serve(s.gather(first))
		case alone := <-s.loneJobs:
			s.serve([]*job{alone})
		case <-s.closing:
			return
		}
	}
}

func (s *Store) gather(first *job) []*job {
	jobs := []*job{first}
	defer func() { s.crowded = len(jobs) > 1 }()
	if s.crowded {
		jobs = s.linger(jobs)
	}
	for len(jobs) < maxBatch {
		select {
		case next := <-s.jobs:
			jobs = append(jobs, next)
		default:
			return jobs
		}
	}
	return jobs
}

// linger waits a moment for more writes, since a transaction costs the database far more than a write in it does.
func (s *Store) linger(jobs []*job) []*job {
	const enough, moment = 8, time.Millisecond
	over := time.After(moment)
	for len(jobs) < enough {
		select {
		case next := <-s.jobs:
			jobs = append(jobs, next)
		case <-over:
			return jobs
		}
	}
	return jobs
}

func (s *Store) serve(jobs []*job) {
	err := s.storeBatch(context.Background(), jobs)
	// One write may have spoiled the batch for all, so each gets a try of its own.
	retry := errors.Is(err, errRefused) && len(jobs) > 1
	for _, j := range jobs {
		if retry {
			s.serve([]*job{j})
			continue
		}
		if err != nil {
			j.err = err
		}
		s.counters.writes.Add(1)
		close(j.done)
	}
}

// storeBatch runs a batch, and again while the database is busy or out of reach.
func (s *Store) storeBatch(ctx context.Context, jobs []*job) error {
	began, reconnected := time.Now(), false
	for {
		err := s.runBatch(ctx, jobs)
		if err != nil {
			// The reservation may have been rolled back with the batch.
			s.ids = idRange{}
		}
		switch {
		case errors.Is(err, fault.ErrPanic):
			return fault.CommitStateUnknown.Errorf("%w", err)
		case errors.Is(err, fault.CommitStateUnknown):
			return err
		case isReadOnly(err) && !reconnected:
			s.reconnect()
			reconnected = true
			continue
		case isReadOnly(err), isFailedDiskWrite(err):
			s.unwritable.Store(true)
			return fault.Unavailable.Errorf("the database is read-only, or its disk takes no writes; nothing was changed. "+
				"Make it writable and try again, which needs no restart: %w", err)
		case errors.Is(err, errDisconnected):
			if s.unreachableSince.IsZero() {
				s.unreachableSince = time.Now()
			}
			if time.Since(s.unreachableSince) < outagePatience && time.Since(began) < patience {
				time.Sleep(retryPause)
				continue
			}
		case errors.Is(err, errBusy):
			if time.Since(began) < patience {
				continue
			}
		case err != nil && fault.KindOf(err) == fault.Internal:
			// A 500 would tell an engine that its commit may have landed.
			return fault.Unavailable.Errorf("%w", err)
		default:
			return err
		}
		return fault.Unavailable.Errorf("nothing was changed, so try again: %w", err)
	}
}

func (s *Store) runBatch(ctx context.Context, jobs []*job) (err error) {
	defer fault.Recover(&err)
	sql, opened, err := s.backend.begin(ctx)
	if errors.Is(err, errDisconnected) || errors.Is(err, errBusy) || isReadOnly(err) {
		return err
	} else if err != nil {
		return fmt.Errorf("the database takes no writes, and nothing was changed: %w", err)
	}
	// This releases the lock after a panic too, and does nothing after a commit.
	defer sql.rollback(ctx)
	s.counters.transactions.Add(1)
	s.unreachableSince = time.Time{}
	if err := checkSchema(opened.Schema, s.schema); err != nil {
		return fmt.Errorf("the database takes no more writes from this server: %w", err)
	}
	s.checkReservation(opened)
	b := newBatch(ctx, s, sql, opened)
	for _, j := range jobs {
		j.err = b.run(j.write)
	}
	if err = b.commit(); errors.Is(err, errUnconfirmed) {
		err = s.settle(ctx, sql, err)
	}
	switch {
	case err == nil:
		b.cache()
	case isReadOnly(err):
		// That is no single write's doing, so none gets a try of its own.
	case !errors.Is(err, errDisconnected) && !errors.Is(err, fault.CommitStateUnknown):
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return err
}

// settle looks up what became of a commit that got no answer. It returns nil if that was stored.
func (s *Store) settle(ctx context.Context, sql transaction, unconfirmed error) error {
	for began := time.Now(); ; time.Sleep(retryPause) {
		landed, err := sql.landed(ctx)
		switch {
		case err == nil:
			if s.counters.settled.Add(1); landed {
				return nil
			}
			return unconfirmed
		case errors.Is(err, errors.ErrUnsupported) || time.Since(began) > patience:
			s.counters.unsettled.Add(1)
			return fault.CommitStateUnknown.Errorf("%w; look before you repeat it", unconfirmed)
		}
	}
}
