package laketest

import (
	"sync/atomic"
	"time"
)

// Clock is the time of a lake and its engine.
// Files on disk get their times from the real clock, so moving a running Clock ages them all.
type Clock struct {
	// OnRead, if it is set, is called whenever the lake reads the time.
	OnRead func()

	base  func() time.Time
	ahead atomic.Int64
}

// Now returns the time, without calling OnRead.
func (c *Clock) Now() time.Time { return c.base().Add(time.Duration(c.ahead.Load())) }

// Advance moves the clock.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

func (c *Clock) readByLake() time.Time {
	if c.OnRead != nil {
		c.OnRead()
	}
	return c.Now()
}
