//go:build conformance

package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const writerCount = 16

// commitAll makes every writer commit that many times, all at once, taking the servers in turn.
func commitAll(t *testing.T, writers []*writer, commits int, servers ...*server) {
	t.Helper()
	var group errgroup.Group
	for i, w := range writers {
		group.Go(func() error {
			for n := range commits {
				if err := w.commit(t.Context(), servers[(i+n)%len(servers)]); err != nil {
					return fmt.Errorf("commit %d to %s: %w", n, w.table, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

// commitUntilStopped calls stop after that many acknowledgements, while the other writers are
// in mid-request. Each writer goes on until it gets no answer.
func commitUntilStopped(t *testing.T, s *server, writers []*writer, acknowledgements int64, stop func()) {
	t.Helper()
	var count atomic.Int64
	var group errgroup.Group
	for _, w := range writers {
		group.Go(func() error {
			for range 10_000 {
				err := w.commit(t.Context(), s)
				if errors.Is(err, errNoAnswer) && count.Load() >= acknowledgements {
					return nil
				}
				if err != nil {
					return fmt.Errorf("commit to %s: %w", w.table, err)
				}
				if count.Add(1) == acknowledgements {
					stop()
				}
			}
			return errors.New("the server did not stop")
		})
	}
	require.NoError(t, group.Wait())
}

func TestWritersOfDifferentTablesNeverConflict(t *testing.T) {
	s := startServer(t, t.TempDir())
	writers := newWriters(t, s, writerCount)

	commitAll(t, writers, 50, s)

	require.Equal(t, writerCount*50, requireEachCommitOnce(t, s, writers))
}

func TestTwoServersShareOneDataFolder(t *testing.T) {
	dataDir := t.TempDir()
	first, second := startServer(t, dataDir), startServer(t, dataDir)
	writers := newWriters(t, first, writerCount)

	// Each commit builds on one that the other server acknowledged.
	commitAll(t, writers, 25, first, second)

	require.Equal(t, writerCount*25, requireEachCommitOnce(t, first, writers))
	require.Equal(t, writerCount*25, requireEachCommitOnce(t, second, writers))
}

func TestOneOfTwoRacingCommitsWinsAcrossServers(t *testing.T) {
	dataDir := t.TempDir()
	servers := []*server{startServer(t, dataDir), startServer(t, dataDir)}
	winner := newWriters(t, servers[0], 1)[0]

	for range 50 {
		rivals := []*writer{winner.fork(), winner.fork()}
		results := make([]error, len(rivals))
		var race sync.WaitGroup
		for i, rival := range rivals {
			race.Go(func() { results[i] = rival.commit(t.Context(), servers[i]) })
		}
		race.Wait()

		won := 0
		if results[0] != nil {
			won = 1
		}
		require.NoError(t, results[won])
		var lost refusal
		require.ErrorAs(t, results[1-won], &lost)
		require.Equal(t, http.StatusConflict, lost.status, lost.body)
		winner = rivals[won]
	}

	require.Equal(t, 50, requireEachCommitOnce(t, servers[1], []*writer{winner}))
}
