// Package duty has one of a lake's servers do work on behalf of all.
//
// A lease in the database says whose turn it is. It saves servers from doing the
// work twice, and safety does not rest on it: a server that was paused can go on
// for a moment after its lease has run out.
package duty

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// term is how long the work of a server that died is left undone.
	term    = 15 * time.Second
	renewal = term / 3
)

var errLost = errors.New("another server has taken the work over")

// Duty is work that recurs.
type Duty struct {
	// Name is the same on every server.
	Name string
	// Interval runs from the end of one turn, on any server, or from when the lake first heard of the duty.
	Interval time.Duration
	// Do may last as long as its context. A panic in it fails the turn, as an error does.
	Do func(context.Context) error
}

// Serve takes turns until ctx ends, and tells failed of those that go wrong.
func (d Duty) Serve(ctx context.Context, lake *branching.Lake, failed func(error)) {
	for {
		wait, err := d.turn(ctx, lake)
		if err != nil && ctx.Err() == nil {
			failed(err)
			wait = min(max(d.Interval, time.Second), time.Minute)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// turn does the work if it is due and nobody else is at it. It returns when to look again.
func (d Duty) turn(ctx context.Context, lake *branching.Lake) (wait time.Duration, err error) {
	defer fault.Recover(&err)
	seen, err := lake.Store().Lease(ctx, d.Name)
	if err != nil {
		return 0, err
	}
	if seen != nil {
		if wait = d.wait(*seen, lake.Now()); wait > 0 {
			return wait, nil
		}
	}
	holder := uuid.NewString()
	err = d.change(ctx, lake, func(l *store.Lease, now time.Time) error {
		if wait = d.wait(*l, now); wait <= 0 {
			l.Holder, l.HeldUntil = holder, now.Add(term).UnixMicro()
		}
		return nil
	})
	if err != nil || wait > 0 {
		return wait, err
	}
	failure := d.hold(ctx, lake, holder)
	return d.Interval, errors.Join(failure,
		d.change(context.WithoutCancel(ctx), lake, func(l *store.Lease, now time.Time) error {
			if l.Holder != holder {
				return errLost
			}
			// Work that a shutdown cut short is still due.
			if l.Holder, l.HeldUntil = "", 0; ctx.Err() == nil {
				l.DoneAt = now.UnixMicro()
			}
			return nil
		}))
}

func (d Duty) wait(l store.Lease, now time.Time) time.Duration {
	if now.UnixMicro() < l.HeldUntil {
		return min(max(d.Interval, time.Second), renewal)
	}
	return min(time.UnixMicro(l.DoneAt).Add(d.Interval).Sub(now), d.Interval)
}

// hold does the work while it renews the lease, and stops the work if the lease is lost.
func (d Duty) hold(ctx context.Context, lake *branching.Lake, holder string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- d.do(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(renewal):
		}
		if errors.Is(d.change(ctx, lake, func(l *store.Lease, now time.Time) error {
			if l.Holder != holder {
				return errLost
			}
			l.HeldUntil = now.Add(term).UnixMicro()
			return nil
		}), errLost) {
			stop()
		}
	}
}

func (d Duty) do(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	return d.Do(ctx)
}

func (d Duty) change(ctx context.Context, lake *branching.Lake, change func(*store.Lease, time.Time) error) error {
	return lake.Store().Write(ctx, func(tx *store.Tx) error {
		now := lake.Now()
		lease, err := tx.Lease(ctx, d.Name)
		if err != nil {
			return err
		}
		if lease == nil {
			lease = &store.Lease{Name: d.Name, DoneAt: now.UnixMicro()}
		}
		if err := change(lease, now); err != nil {
			return err
		}
		return tx.PutLease(*lease)
	})
}
