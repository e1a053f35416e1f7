package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/icefork/icefork/spec/fault"
)

// Deadline is a context that ends after a time, unless a write under it may have
// been stored. So whoever runs out of time has changed nothing, and whoever has
// changed something can finish saying so.
type Deadline struct {
	context.Context //nolint:containedctx // it is one
	cancel          context.CancelFunc
	timer           *time.Timer

	mu sync.Mutex
	// writes counts those under way, and those that were not refused.
	writes       int
	due, expired bool
}

type deadlineKey struct{}

// Start begins a zero Deadline, which Stop must end. A limit of 0 is none.
func (d *Deadline) Start(parent context.Context, limit time.Duration) {
	d.Context, d.cancel = context.WithCancel(parent)
	if limit > 0 {
		d.timer = time.AfterFunc(limit, func() { d.update(func() { d.due = true }) })
	}
}

// Stop ends the context.
func (d *Deadline) Stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
	d.cancel()
}

// Value implements context.Context.
func (d *Deadline) Value(key any) any {
	if key == (deadlineKey{}) {
		return d
	}
	return d.Context.Value(key)
}

// Outcome reports whether time ended the context, and whether a write under it may have been stored.
func (d *Deadline) Outcome() (expired, wrote bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.expired, d.writes > 0
}

func (d *Deadline) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if change(); d.due && d.writes == 0 {
		d.expired = true
		d.cancel()
	}
}

// pastDeadline makes a write that ctx's Deadline, if it has one, can prevent but not interrupt.
func pastDeadline(ctx context.Context, write func() error) error {
	d, ok := ctx.Value(deadlineKey{}).(*Deadline)
	if !ok {
		return write()
	}
	d.update(func() { d.writes++ })
	err := ctx.Err()
	if err == nil {
		err = write()
	}
	if err != nil && !errors.Is(err, fault.CommitStateUnknown) {
		d.update(func() { d.writes-- })
	}
	return err
}
