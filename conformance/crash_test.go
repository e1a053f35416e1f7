//go:build conformance

package conformance

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// After each kill, a writer repeats the commit that got no answer, as an engine would.
// It must succeed whether or not the first attempt landed, with a key or without.
func TestKillLosesNoAcknowledgedCommitAndAppliesNoneTwice(t *testing.T) {
	const kills = 20
	dataDir := t.TempDir()
	s := startServer(t, dataDir)
	writers := newWriters(t, s, writerCount)
	random := rand.New(rand.NewPCG(1, 2))

	landedUnanswered := 0
	for range kills {
		commitUntilStopped(t, s, writers, writerCount+random.Int64N(100), s.kill)
		s = startServer(t, dataDir)
		for _, w := range writers {
			if w.requireStored(t, s) {
				landedUnanswered++
			}
		}
		commitAll(t, writers, 1, s)
	}

	commits := requireEachCommitOnce(t, s, writers)
	t.Logf("%d commits over %d kills, of which %d had landed unanswered", commits, kills, landedUnanswered)
}

// A kill falls between a commit and its answer only by chance. Here the answer is always forgotten.
func TestRepeatOfALandedCommitSucceedsOnceAfterAKill(t *testing.T) {
	dataDir := t.TempDir()
	s := startServer(t, dataDir)
	writers := newWriters(t, s, 2)
	for _, w := range writers {
		request, err := w.request(t.Context(), s)
		require.NoError(t, err)
		require.NoError(t, w.fork().send(request))
	}

	s.kill()
	s = startServer(t, dataDir)

	for _, w := range writers {
		require.True(t, w.requireStored(t, s))
	}
	commitAll(t, writers, 2, s)
	require.Equal(t, 4, requireEachCommitOnce(t, s, writers))
}
