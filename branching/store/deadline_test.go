package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// runOut makes the deadline's time pass now.
func (d *Deadline) runOut() { d.update(func() { d.due = true }) }

func startDeadline(t *testing.T, limit time.Duration) *Deadline {
	d := new(Deadline)
	d.Start(t.Context(), limit)
	t.Cleanup(d.Stop)
	return d
}

func requireOutcome(t *testing.T, d *Deadline, wantExpired, wantWrote bool) {
	t.Helper()
	expired, wrote := d.Outcome()
	require.Equal(t, [3]bool{wantExpired, wantExpired, wantWrote}, [3]bool{d.Err() != nil, expired, wrote})
}

func TestNothingIsWrittenAfterTheDeadline(t *testing.T) {
	s, d := newStore(t), startDeadline(t, time.Millisecond)
	<-d.Done()
	// A select between the queue and the context would take either.
	for range 50 {
		require.ErrorIs(t, s.Write(d, put("main", "a")), context.Canceled)
	}
	requireOutcome(t, d, true, false)
	s.requireKeys("main")
}

func TestTheDeadlineSparesWhoeverHasWritten(t *testing.T) {
	s, d := newStore(t), startDeadline(t, 0)
	require.NoError(t, s.Write(d, func(tx *Tx) error {
		d.runOut()
		return put("main", "a")(tx)
	}))
	require.Error(t, s.Write(d, func(*Tx) error { return errors.New("refused") }))
	requireOutcome(t, d, false, true)
}

func TestTheDeadlineHoldsAgainAfterARefusedWrite(t *testing.T) {
	s, d := newStore(t), startDeadline(t, 0)
	require.Error(t, s.Write(d, func(*Tx) error {
		d.runOut()
		return errors.New("refused")
	}))
	requireOutcome(t, d, true, false)
}
