package branching

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// keyLocks makes the writers of one thing, in this process, wait for each other in
// order of arrival. Safety does not rest on it: the commit checks what was read.
// It saves writers from writing files that would lose that check, and a slow
// writer from losing it forever.
type keyLocks struct {
	mu    sync.Mutex
	locks map[string]*lock
}

type lock struct {
	*semaphore.Weighted
	users int
}

// The weights of a claim: many can share a line, or one can have it all.
const (
	shared    = 1
	exclusive = math.MaxInt32
)

type lockRequest struct {
	name   string
	weight int64
}

// acquire waits for every claim. All callers order their claims alike, so none can deadlock.
func (t *keyLocks) acquire(ctx context.Context, claims []lockRequest) (release func(), waited bool, err error) {
	held := make([]*lock, 0, len(claims))
	release = func() {
		for i, l := range slices.Backward(held) {
			l.Release(claims[i].weight)
			t.leave(claims[i].name, l)
		}
	}
	for _, c := range claims {
		l := t.join(c.name)
		if !l.TryAcquire(c.weight) {
			waited = true
			if err := l.Acquire(ctx, c.weight); err != nil {
				t.leave(c.name, l)
				release()
				return func() {}, true, err
			}
		}
		held = append(held, l)
	}
	return release, waited, nil
}

func (t *keyLocks) join(name string) *lock {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.locks[name]
	if l == nil {
		if t.locks == nil {
			t.locks = map[string]*lock{}
		}
		l = &lock{Weighted: semaphore.NewWeighted(exclusive)}
		t.locks[name] = l
	}
	l.users++
	return l
}

func (t *keyLocks) leave(name string, l *lock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(t.locks, name)
	}
}
