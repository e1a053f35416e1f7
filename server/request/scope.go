package request

import (
	"context"
	"sync/atomic"
)

// Scope is the context of one request: its id, and what its body holds of the server's memory.
type Scope struct {
	context.Context //nolint:containedctx // it is one
	ID              string
	Memory          *Memory

	held int64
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

// Memory bounds the bytes of large bodies that all requests hold at once.
type Memory struct {
	Limit int64
	held  atomic.Int64
}

// Held returns the bytes that are held now.
func (m *Memory) Held() int64 { return m.held.Load() }

// hold raises what the request holds to that many bytes, if there is room.
func (s *Scope) hold(bytes int64) bool {
	if s == nil {
		return true
	}
	more := bytes - s.held
	if s.Memory.held.Add(more) > s.Memory.Limit {
		// All of it goes back at once, so that of two bodies which fit only singly, one gets through.
		s.Memory.held.Add(-bytes)
		s.held = 0
		return false
	}
	s.held = bytes
	return true
}

// Release gives back what the request holds.
func (s *Scope) Release() {
	if s.held > 0 {
		s.Memory.held.Add(-s.held)
		s.held = 0
	}
}
