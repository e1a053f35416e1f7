package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/icefork/icefork/spec/fault"
)

const maxBatch = 128

// queue is the group commit. One goroutine takes every write that is waiting
// and runs them, in turn, in one transaction.
//
// Invariants:
//   - No write is answered before its whole batch is on disk, or has failed. That
//     holds for refusals too, since they may rest on an earlier write of the batch.
//   - A write that is answered with an error changed nothing, unless the error is
//     fault.CommitStateUnknown.
type queue struct {
	jobs, loneJobs  chan *job
	closing, closed chan struct{}
	closeOnce       sync.Once

	// Only the queue's goroutine touches these.
	ids             idRange
	receiptsSweptAt int64
}

type idRange struct{ next, end int64 }

type job struct {
	write func(*Tx) error
	err   error
	done  chan struct{}
}

// Write runs write alone against the latest state, and returns once its changes
// are on disk. It must be quick, as every other write waits, and may run twice.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	return s.enqueue(ctx, s.jobs, write)
}

// WriteAlone is Write in a transaction of its own, for a write that must see the whole database through SQL.
func (s *Store) WriteAlone(ctx context.Context, write func(*Tx) error) error {
	return s.enqueue(ctx, s.loneJobs, write)
}

func (s *Store) enqueue(ctx context.Context, jobs chan<- *job, write func(*Tx) error) error {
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

func (s *Store) serve(jobs []*job) {
	err := s.runBatch(context.Background(), jobs)
	if err != nil {
		// The reservation may have been rolled back with the batch.
		s.ids = idRange{}
	}
	// One write may have spoiled the batch for all, so each gets a try of its own.
	retry := errors.Is(err, errFlush) && len(jobs) > 1
	for _, j := range jobs {
		if retry {
			s.serve([]*job{j})
			continue
		}
		if err != nil {
			j.err = err
		}
		close(j.done)
	}
}

var errFlush = errors.New("the database refused the write, and nothing was changed")

func (s *Store) runBatch(ctx context.Context, jobs []*job) error {
	sql, err := s.db.BeginTxx(ctx, nil)
	if err != nil {
		return fmt.Errorf("the database takes no writes, and nothing was changed: %w", err)
	}
	b := newBatch(ctx, s, sql)
	for _, j := range jobs {
		j.err = b.run(j.write)
	}
	if err := b.flush(); err != nil {
		_ = sql.Rollback()
		return fmt.Errorf("%w: %w", errFlush, err)
	}
	if err := sql.Commit(); err != nil {
		return fault.CommitStateUnknown.Errorf("the database did not confirm the write, so look before you repeat it: %w", err)
	}
	b.cache()
	return nil
}
