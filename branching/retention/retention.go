package retention

import (
	"context"
	"sync"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

// What a collection keeps unless it is told otherwise.
const (
	DefaultRetainHistory = 30 * 24 * time.Hour
	DefaultMinFileAge    = 3 * 24 * time.Hour
)

// Keeper looks after the storage of one lake. It is safe for concurrent use.
type Keeper struct {
	// Reserve may be set before the keeper is used.
	Reserve store.Reserve

	lake       *branching.Lake
	retryPause time.Duration

	// jobs outlive the requests that start them, until Close.
	jobs     sync.WaitGroup
	lifetime context.Context //nolint:containedctx // it is the keeper's own
	stop     context.CancelFunc

	markMu sync.Mutex

	// remembered is what reports have read. Files never change, so the next report reads only new ones.
	reportMu     sync.Mutex
	remembered   *graph
	rememberedAt store.Horizon
}

// New returns the keeper of a lake.
func New(lake *branching.Lake) *Keeper {
	k := &Keeper{lake: lake, retryPause: defaultRetryPause}
	k.lifetime, k.stop = context.WithCancel(access.AsServer(context.Background()))
	return k
}

// Close interrupts a collection that is under way, and waits until that is recorded.
func (k *Keeper) Close() {
	k.stop()
	k.jobs.Wait()
}

// write is for what must be stored even on a full disk, so that GC can free it.
func (k *Keeper) write(ctx context.Context, change func(*store.Tx) error) error {
	return k.Reserve.Spend(func() error { return k.lake.Store().Write(ctx, change) })
}

func orDefault(d *spec.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return time.Duration(*d)
}
