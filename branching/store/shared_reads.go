package store

import (
	"sync"

	"github.com/icefork/icefork/spec/fault"
)

// sharedReads lets those who ask for the same changing row at once share a query.
//
// Invariant: a caller gets the result of a query that began after it asked. It
// never joins one that is under way, which could miss a write that it knows of.
type sharedReads[T any] struct {
	mu    sync.Mutex
	lines map[string]*readLine[T]
}

type readLine[T any] struct{ running, next *sharedRead[T] }

type sharedRead[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (s *sharedReads[T]) read(key string, query func() (T, error)) (T, error) {
	s.mu.Lock()
	line := s.lines[key]
	if line != nil && line.next != nil {
		joined := line.next
		s.mu.Unlock()
		<-joined.done
		return joined.value, joined.err
	}
	own := &sharedRead[T]{done: make(chan struct{})}
	if line == nil {
		if s.lines == nil {
			s.lines = map[string]*readLine[T]{}
		}
		line = &readLine[T]{running: own}
		s.lines[key] = line
	} else {
		line.next = own
	}
	ahead := line.running
	s.mu.Unlock()
	if ahead != own {
		<-ahead.done
	}

	defer func() {
		s.mu.Lock()
		if line.running, line.next = line.next, nil; line.running == nil {
			delete(s.lines, key)
		}
		s.mu.Unlock()
		close(own.done)
	}()
	// If the query panics, those who joined it must not take the zero value for an answer.
	own.err = fault.ErrPanic
	own.value, own.err = query()
	return own.value, own.err
}
