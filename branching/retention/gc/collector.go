package gc

import (
	"context"
	"sync"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
)

// Collector runs the GC jobs of one lake. It is safe for concurrent use. Set its fields before the first use.
type Collector struct {
	// Reserve is disk space that is freed when the database is too full to record a job.
	Reserve store.Reserve
	// RetryPause is the pause before a job's first retry of a failed step.
	RetryPause time.Duration

	lake *branching.Lake

	// Jobs outlive the requests that start them, until Close cancels lifetime.
	jobs     sync.WaitGroup
	lifetime context.Context //nolint:containedctx // it is the collector's own
	stop     context.CancelFunc

	// ownerMu serializes the updates of the owner marks.
	ownerMu sync.Mutex
}

// New returns the collector of a lake.
func New(lake *branching.Lake) *Collector {
	c := &Collector{lake: lake, RetryPause: defaultRetryPause}
	c.lifetime, c.stop = context.WithCancel(access.AsServer(context.Background()))
	return c
}

// Close interrupts a running job, and waits until the interruption is recorded.
func (c *Collector) Close() {
	c.stop()
	c.jobs.Wait()
}

// write runs a transaction that must succeed even on a full disk, so that GC can free the disk.
func (c *Collector) write(ctx context.Context, change func(*store.Tx) error) error {
	return c.Reserve.Spend(func() error { return c.lake.Store().Write(ctx, change) })
}
