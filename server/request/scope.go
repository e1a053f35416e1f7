package request

import (
	"context"
	"sync/atomic"
)

// Scope is the context of one request. It has the request's id, and the memory reserved for its body.
type Scope struct {
	context.Context //nolint:containedctx // a Scope is itself a context
	ID              string
	Memory          *Memory

	reserved int64
}

type scopeKey struct{}

// ScopeOf returns nil outside a request.
func ScopeOf(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	return s
}

// Value implements context.Context.
func (s *Scope) Value(key any) any {
	if key == (scopeKey{}) {
		return s
	}
	return s.Context.Value(key)
}

// Memory limits the total bytes of the large bodies of all requests in flight.
type Memory struct {
	Limit    int64
	reserved atomic.Int64
}

// Reserved returns the bytes that are reserved now.
func (m *Memory) Reserved() int64 { return m.reserved.Load() }

// reserve raises the request's reservation to bytes, and reports whether there was room.
func (s *Scope) reserve(bytes int64) bool {
	if s == nil {
		return true
	}
	more := bytes - s.reserved
	if s.Memory.reserved.Add(more) > s.Memory.Limit {
		// Release the whole reservation now, so that if only one of two bodies fits, one succeeds.
		s.Memory.reserved.Add(-bytes)
		s.reserved = 0
		return false
	}
	s.reserved = bytes
	return true
}

// Release frees the request's reservation.
func (s *Scope) Release() {
	if s.reserved > 0 {
		s.Memory.reserved.Add(-s.reserved)
		s.reserved = 0
	}
}
