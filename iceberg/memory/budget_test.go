package memory

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

const mib = 1 << 20

func take(ctx context.Context, a *Account, bytes int64) <-chan error {
	done := make(chan error, 1)
	go func() { done <- a.Take(ctx, bytes) }()
	synctest.Wait()
	return done
}

func TestLargeCallsWaitForTheOldestAndSmallOnesForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(100 * mib)
		first, second, small := budget.Open(), budget.Open(), budget.Open()
		require.NoError(t, first.Take(t.Context(), 50*mib))
		require.NoError(t, second.Take(t.Context(), 50*mib))

		waiting := take(t.Context(), second, 20*mib)
		require.Empty(t, waiting)
		require.NoError(t, small.Take(t.Context(), mib))
		require.NoError(t, first.Take(t.Context(), 40*mib))
		first.Release(40 * mib)
		synctest.Wait()
		require.Empty(t, waiting)

		first.Close()
		require.NoError(t, <-waiting)
	})
}

func TestACallThatAlonePassesTheLimitIsRefused(t *testing.T) {
	account := NewBudget(100 * mib).Open()
	require.NoError(t, account.Take(t.Context(), 100*mib))
	err := account.Take(t.Context(), 1)
	require.ErrorIs(t, err, fault.TooLarge)
	require.ErrorContains(t, err, "--memory-budget")
}

func TestAWaitingCallEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(100 * mib)
		require.NoError(t, budget.Open().Take(t.Context(), 100*mib))
		ctx, cancel := context.WithCancel(t.Context())
		waiting := take(ctx, budget.Open(), 50*mib)
		cancel()
		require.ErrorIs(t, <-waiting, context.Canceled)
	})
}
