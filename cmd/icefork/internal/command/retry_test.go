package command

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec/fault"
)

func TestRetry(t *testing.T) {
	down := fault.Unavailable.Errorf("down")
	final := errors.New("final")
	for name, test := range map[string]struct {
		// results are those of the calls in order. The last result repeats.
		results        []error
		interruptAfter time.Duration
		calls          int
	}{
		"until a success":         {[]error{down, down, nil}, time.Hour, 3},
		"until a final error":     {[]error{down, final}, time.Hour, 2},
		"not after a final error": {[]error{final}, time.Hour, 1},
		"until the timeout":       {[]error{down}, time.Hour, 5}, // at 0, 100, 300, 700 and 1500 ms
		"until an interrupt":      {[]error{down}, 200 * time.Millisecond, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), test.interruptAfter)
				defer cancel()
				a := &App{Output: term.NewOutput(io.Discard, io.Discard)}
				last := len(test.results) - 1
				calls := 0
				err := a.Retry(ctx, time.Second, func() error {
					result := test.results[min(calls, last)]
					calls++
					return result
				})
				require.ErrorIs(t, err, test.results[last])
				require.Equal(t, test.calls, calls)
			})
		})
	}
}
