package store

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/deadline"
)

const timeLimit = time.Second

func startDeadline(t *testing.T) *deadline.Context {
	d := new(deadline.Context)
	d.Start(t.Context(), timeLimit)
	t.Cleanup(d.Stop)
	return d
}

func requireOutcome(t *testing.T, d *deadline.Context, wantExpired, wantWrote bool) {
	t.Helper()
	expired, wrote := d.Outcome()
	require.Equal(t, [3]bool{wantExpired, wantExpired, wantWrote}, [3]bool{d.Err() != nil, expired, wrote})
}

func TestNothingIsWrittenAfterTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := newSQLiteStore(t), startDeadline(t)
		<-d.Done()
		// A select between the queue and the context would take either.
		for range 50 {
			require.ErrorIs(t, s.Write(d, put("main", "a")), context.Canceled)
		}
		requireOutcome(t, d, true, false)
		s.requireKeys("main")
	})
}

func TestTheDeadlineDoesNotCancelARequestThatHasWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := newSQLiteStore(t), startDeadline(t)
		require.NoError(t, s.Write(d, func(tx *Tx) error {
			time.Sleep(timeLimit + time.Millisecond)
			return put("main", "a")(tx)
		}))
		require.Error(t, s.Write(d, func(*Tx) error { return errors.New("refused") }))
		requireOutcome(t, d, false, true)
	})
}

func TestTheDeadlineAppliesAgainAfterARefusedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := newSQLiteStore(t), startDeadline(t)
		require.Error(t, s.Write(d, func(*Tx) error {
			time.Sleep(timeLimit + time.Millisecond)
			return errors.New("refused")
		}))
		requireOutcome(t, d, true, false)
	})
}
