package retention

import (
	"context"
	"errors"
	"time"

	"github.com/icefork/icefork/spec/fault"
)

// A request to storage is retried for seconds. A job has nobody waiting for it, and outlasts an outage of a minute.
const (
	defaultRetryPause = 250 * time.Millisecond
	stepAttempts      = 9
)

// finalError is not worth another attempt.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// retry repeats a step of a job that failed for a reason that may pass, with pauses that double.
func (k *Keeper) retry(ctx context.Context, step func() error) error {
	for attempt := 1; ; attempt++ {
		err := step()
		if err == nil || isFinal(err) {
			return err
		}
		if attempt == stepAttempts {
			return finalError{err}
		}
		if err := k.pause(ctx, attempt); err != nil {
			return err
		}
	}
}

func isFinal(err error) bool {
	return isDamage(err) || errors.Is(err, fault.NoSuchTable) ||
		errors.Is(err, errInterrupted) || errors.As(err, new(finalError))
}

func (k *Keeper) pause(ctx context.Context, failedAttempts int) error {
	select {
	case <-time.After(k.retryPause << (failedAttempts - 1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
