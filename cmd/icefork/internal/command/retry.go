package command

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// CallTimeout gives up on a small call to a server that has stopped answering, so that it can be repeated.
	CallTimeout = 15 * time.Second
	// RestartTimeout lets a command that polls live through a restart of the server.
	RestartTimeout = 2 * time.Minute

	FirstBackoff = 100 * time.Millisecond
	MaxBackoff   = 2 * time.Second
)

func WithTimeout[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return call(ctx)
}

// Sleep returns false if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// IsTransient is true of a lost connection and of a 5xx.
func IsTransient(err error) bool {
	if failure, ok := errors.AsType[*spec.Failure](err); ok {
		return failure.Detail.Code >= http.StatusInternalServerError
	}
	return errors.Is(err, fault.Unavailable)
}

// Retry makes a call that is safe to repeat, until it has an answer or patience runs out.
func (a *App) Retry(ctx context.Context, patience time.Duration, call func() error) error {
	err := call()
	if !IsTransient(err) || ctx.Err() != nil || patience <= 0 {
		return err
	}
	a.Notes.Line("warning: the server failed or did not answer; trying again for up to %s", patience)
	deadline := time.Now().Add(patience)
	for pause := FirstBackoff; IsTransient(err) && time.Now().Before(deadline) && Sleep(ctx, pause); pause = min(2*pause,
		MaxBackoff) {
		err = call()
	}
	return err
}
