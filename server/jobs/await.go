package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
)

// Call is a request that may go on as a job.
type Call struct {
	// ID is the caller's idempotency key. It is new for each piece of work, and the same in each repeat.
	ID string
	// Request is all that was asked. It tells a repeat from a reuse of the ID.
	Request []byte
	// Wait is how long to wait for the answer.
	Wait time.Duration
}

// Await starts work, or joins the job that an earlier call with the same ID started. It returns the work's answer, or
// else, once the wait is over, the job that is still pending.
//
// The context of work has the values of the first call's, and the ID as its idempotency key. So work makes at most one
// write, and touches nothing that ends with the request.
func Await[T any](
	ctx context.Context, r *Registry, call Call, work func(context.Context) (T, error),
) (result T, pending *spec.Job, err error) {
	if ctx, err = branching.WithKey(ctx, call.ID, call.Request); err != nil {
		return result, nil, err
	}
	j, err := r.join(ctx, call, func(ctx context.Context) (any, error) { return work(ctx) })
	if err != nil {
		return result, nil, err
	}
	if r.wait(ctx, j, min(call.Wait, r.MaxWait)) {
		r.deliver(j)
		result, _ = j.result.(T)
		return result, nil, j.err
	}

	// Another server may have ended the job meanwhile. If the database cannot tell, the next poll asks again.
	switch answered, err := r.lake.Answered(ctx); {
	case errors.Is(err, branching.ErrCancelled):
		j.stop(err)
		return result, nil, err
	case answered:
		r.forget(j)
		result, err = work(ctx) // which only reads the stored answer
		return result, nil, err
	}
	return result, j.status(), nil
}

// wait reports whether the job is done. If the job cannot be kept, it stays part of its request.
func (r *Registry) wait(ctx context.Context, j *job, wait time.Duration) (done bool) {
	for over := time.After(wait); ; {
		select {
		case <-j.done:
			return true
		case <-over:
			if r.keep(j) {
				return false
			}
		case <-ctx.Done():
			if r.isKept(j) {
				return false
			}
			// Only the job knows whether its write got through.
			r.forget(j)
			<-j.done
			return true
		}
	}
}

// Cancel ends the caller's job on every server, unless the job has its answer already. After Cancel, the job has
// changed nothing and never will.
func (r *Registry) Cancel(ctx context.Context, id string) error {
	ctx, err := branching.WithKey(ctx, id, nil)
	if err != nil {
		return err
	}
	if err := r.lake.Cancel(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if j := r.jobs[keyOf(ctx, id)]; j != nil {
		j.stop(branching.ErrCancelled)
	}
	return nil
}
