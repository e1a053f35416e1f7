package branching

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns makes the writers of one thing, in this process, wait for each other in
// order of arrival. Safety does not rest on it: the commit checks what was read.
// It saves writers from writing files that would lose that check, and a slow
// writer from losing it forever.
type turns struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	*semaphore.Weighted
	users int
}

// The weights of a claim: many can share a line, or one can have it all.
const (
	shared    = 1
	exclusive = math.MaxInt32
)

type claim struct {
	name   string
	weight int64
}

// take waits for every claim. All callers order their claims alike, so none can deadlock.
func (t *turns) take(ctx context.Context, claims []claim) (release func(), waited bool, err error) {
	held := make([]*line, 0, len(claims))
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

func (t *turns) join(name string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[name]
	if l == nil {
		if t.lines == nil {
			t.lines = map[string]*line{}
		}
		l = &line{Weighted: semaphore.NewWeighted(exclusive)}
		t.lines[name] = l
	}
	l.users++
	return l
}

func (t *turns) leave(name string, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(t.lines, name)
	}
}
