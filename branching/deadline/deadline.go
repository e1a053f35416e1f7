// Package deadline limits the time of a request without interrupting its writes. A request that times out has
// changed nothing, and a request that has changed something may finish its response.
// The package knows nothing of HTTP or of the database.
package deadline

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/icefork/icefork/spec/fault"
)

// Context is canceled when its time is up, unless a write under it may have been stored.
type Context struct {
	context.Context //nolint:containedctx // it wraps its parent
	cancel          context.CancelFunc
	timer           *time.Timer

	mu sync.Mutex
	// writes counts the writes that are in progress or may have been stored.
	writes       int
	due, expired bool
}

type contextKey struct{}

// Start initializes a zero Context. The caller must call Stop. A limit of 0 means no limit.
func (c *Context) Start(parent context.Context, limit time.Duration) {
	c.Context, c.cancel = context.WithCancel(parent)
	if limit > 0 {
		c.timer = time.AfterFunc(limit, func() { c.update(func() { c.due = true }) })
	}
}

// Stop cancels the context.
func (c *Context) Stop() {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.cancel()
}

// Value implements context.Context.
func (c *Context) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// Outcome reports whether the context timed out, and whether a write under it may have been stored.
func (c *Context) Outcome() (expired, wrote bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.expired, c.writes > 0
}

func (c *Context) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if c.due && c.writes == 0 {
		c.expired = true
		c.cancel()
	}
}

// Write calls write. If ctx has a Context, its time limit can prevent the call but cannot interrupt it.
func Write(ctx context.Context, write func() error) error {
	c, ok := ctx.Value(contextKey{}).(*Context)
	if !ok {
		return write()
	}
	c.update(func() { c.writes++ })
	err := ctx.Err()
	if err == nil {
		err = write()
	}
	if err != nil && !errors.Is(err, fault.CommitStateUnknown) {
		c.update(func() { c.writes-- })
	}
	return err
}
