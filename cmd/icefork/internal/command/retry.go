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
	// CallTimeout bounds a small call, so that it can be retried if the server hangs.
	CallTimeout = 15 * time.Second
	// RestartTimeout is how long to retry, for a command that should survive a restart of the server.
	RestartTimeout = 2 * time.Minute

	// The pause between retries doubles from FirstBackoff to MaxBackoff.
	FirstBackoff = 100 * time.Millisecond
	MaxBackoff   = 2 * time.Second
)

// WithTimeout makes one call, bounded by CallTimeout.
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

// IsTransient reports whether err is a lost connection or a 5xx.
func IsTransient(err error) bool {
	if failure, ok := errors.AsType[*spec.Failure](err); ok {
		return failure.Detail.Code >= http.StatusInternalServerError
	}
	return errors.Is(err, fault.Unavailable)
}

// Retry makes an idempotent call, and retries it for up to timeout while its error is transient.
func (a *App) Retry(ctx context.Context, timeout time.Duration, call func() error) error {
	err := call()
	if !IsTransient(err) || ctx.Err() != nil || timeout <= 0 {
		return err
	}
	a.Notes.Line("warning: the server failed or did not answer; trying again for up to %s", timeout)
	deadline := time.Now().Add(timeout)
	for pause := FirstBackoff; time.Now().Before(deadline); pause = min(2*pause, MaxBackoff) {
		if !Sleep(ctx, pause) {
			break
		}
		err = call()
		if !IsTransient(err) {
			break
		}
	}
	return err
}
