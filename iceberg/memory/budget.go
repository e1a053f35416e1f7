// Package memory shares one budget of bytes among all the calls of a server.
package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/spec/fault"
)

// DefaultLimit is the budget of a server that was given none.
const DefaultLimit = 1 << 30

// freeBytes is how much an account takes without waiting, so that small calls never queue behind large ones.
const freeBytes = 8 << 20

// Budget makes a call wait while the calls together hold more than the limit.
//
// Calls take memory bit by bit, so all could end up waiting for each other. To prevent that, the large call that
// began first never waits. It fails if it alone passes the limit, so the total stays within twice the limit.
type Budget struct {
	limit int64

	mu   sync.Mutex
	used int64
	// large holds the accounts that have asked for more than freeBytes, oldest first.
	large []*Account
	// released is closed, and replaced, whenever memory is given back.
	released chan struct{}
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit, released: make(chan struct{})} }

// Account is one call's share of a budget. Its holder must not wait for a lock, or for another account.
type Account struct {
	budget *Budget
	used   int64
}

// Open returns an empty account.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Take waits until the budget has room for so many more bytes.
func (a *Account) Take(ctx context.Context, bytes int64) error {
	for {
		released, err := a.tryTake(bytes)
		if released == nil {
			return err
		}
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tryTake returns a channel to wait on if the budget has no room.
func (a *Account) tryTake(bytes int64) (released <-chan struct{}, err error) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.used+bytes > b.limit {
		return nil, fault.TooLarge.Errorf(
			"this takes more than the server's memory budget of %s: raise --memory-budget, or change fewer files at a time",
			humanize.IBytes(uint64(b.limit)))
	}
	if a.used+bytes > freeBytes {
		if !slices.Contains(b.large, a) {
			b.large = append(b.large, a)
		}
		if b.used+bytes > b.limit && b.large[0] != a {
			return b.released, nil
		}
	}
	a.used += bytes
	b.used += bytes
	return nil, nil
}

// Release gives back bytes that were taken.
func (a *Account) Release(bytes int64) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.used -= bytes
	b.used -= bytes
	b.wake()
}

// Close gives back all that the account holds.
func (a *Account) Close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= a.used
	a.used = 0
	b.wake()
	b.large = slices.DeleteFunc(b.large, func(other *Account) bool { return other == a })
}

func (b *Budget) wake() {
	if len(b.large) > 0 {
		close(b.released)
		b.released = make(chan struct{})
	}
}
