package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// DefaultTimeout is the default of Options.Timeout.
	DefaultTimeout = time.Hour
	// maxKept bounds the jobs that have outlasted a request. The server's limit on requests bounds the others.
	maxKept = 64
	// idleTimeout is how long a job is kept after the last call for it.
	idleTimeout = 2 * time.Minute
	longestWait = 30 * time.Second
)

// Options are the limits of a Registry. Zero means the default.
type Options struct {
	// Timeout stops a job that has changed nothing by then.
	Timeout time.Duration
	// MaxWait shortens the wait of a call, which must be over before the call's own time is.
	MaxWait time.Duration
	// Draining is closed when shutdown begins. New work then stays part of its request, which shutdown waits for.
	Draining <-chan struct{}
}

// Registry holds the jobs of one server.
type Registry struct {
	Options
	lake    *branching.Lake
	running sync.WaitGroup

	mu     sync.Mutex
	jobs   map[jobKey]*job
	kept   int
	closed bool
}

// New returns a registry without jobs.
func New(lake *branching.Lake, options Options) *Registry {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.MaxWait = min(cmp.Or(options.MaxWait, longestWait), longestWait)
	return &Registry{Options: options, lake: lake, jobs: map[jobKey]*job{}}
}

// Close stops all jobs, and waits until each has either committed or changed nothing.
func (r *Registry) Close() {
	r.mu.Lock()
	r.closed = true
	for _, j := range r.jobs {
		j.stop(errShutdown)
	}
	r.mu.Unlock()
	r.running.Wait()
}

// Kept counts the jobs that have outlasted a request.
func (r *Registry) Kept() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return int64(r.kept)
}

func keyOf(ctx context.Context, id string) jobKey { return jobKey{access.Of(ctx).Principal(), id} }

// join returns the job of a call, and starts it if there is none.
func (r *Registry) join(ctx context.Context, call Call, work func(context.Context) (any, error)) (*job, error) {
	key, request := keyOf(ctx, call.ID), sha256.Sum256(call.Request)
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.jobs[key]
	switch {
	case r.closed:
		return nil, errShutdown
	case j == nil:
		j = &job{key: key, request: request, done: make(chan struct{})}
		ctx, j.stop = context.WithCancelCause(context.WithoutCancel(ctx))
		r.jobs[key] = j
		r.running.Go(func() { j.run(ctx, r.Timeout, work) })
	case j.request != request:
		return nil, fault.UnprocessableEntity.Errorf("the idempotency key %q was used for another request", call.ID)
	case j.idle != nil:
		j.idle.Reset(idleTimeout)
	}
	return j, nil
}

// keep lets a job outlast its request, if there is room.
func (r *Registry) keep(j *job) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.jobs[j.key] != j:
		return false
	case j.idle != nil:
		j.idle.Reset(idleTimeout)
	case r.kept == maxKept || r.isDraining():
		return false
	default:
		r.kept++
		j.idle = time.AfterFunc(idleTimeout, func() { r.forget(j) })
	}
	return true
}

func (r *Registry) isDraining() bool {
	select {
	case <-r.Draining:
		return true
	default:
		return false
	}
}

func (r *Registry) isKept(j *job) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return j.idle != nil
}

// deliver forgets a job whose answer is being sent. The failure of a long job stays, or else a caller who retries
// would start the job again and again.
func (r *Registry) deliver(j *job) {
	if j.err == nil || !r.isKept(j) {
		r.forget(j)
	}
}

// forget stops a job, and makes room for another.
func (r *Registry) forget(j *job) {
	j.stop(errAbandoned)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs[j.key] != j {
		return
	}
	delete(r.jobs, j.key)
	if j.idle != nil {
		j.idle.Stop()
		r.kept--
	}
}
