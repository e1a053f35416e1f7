package history

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/store/storetest"
	"github.com/icefork/icefork/spec/proptest"
)

// dateOf leaves room for a time between two commits.
func dateOf(c *store.Commit) time.Time { return time.UnixMicro(2 * c.ID).UTC() }

// stored writes the graph to a database under the same ids, and opens that with nothing cached.
func (g *graph) stored() *store.Store {
	ctx, address := g.t.Context(), storetest.Address(g.t, g.t.TempDir())
	writer, err := store.Open(ctx, address)
	require.NoError(g.t, err)
	require.NoError(g.t, writer.Write(ctx, func(tx *store.Tx) error {
		for _, c := range g.commits[1:] {
			if err := tx.AddCommit(&store.Commit{
				Links: c.Links, CommitDate: dateOf(c), Message: strconv.FormatInt(c.ID, 10),
			}); err != nil {
				return err
			}
		}
		return nil
	}))
	require.NoError(g.t, writer.Close())
	cold, err := store.Open(ctx, address)
	require.NoError(g.t, err)
	g.t.Cleanup(func() { require.NoError(g.t, cold.Close()) })
	return cold
}

// The cache fills as the test goes on, so that walks change over to SQL at every point.
func TestWalksInTheStoreAgreeWithThoseInMemory(t *testing.T) {
	for seed := range proptest.Seeds(t, 0, 12) {
		random := rand.New(rand.NewPCG(seed, 3))
		g := randomGraph(t, random)
		s := g.stored()
		idOf := func(c *store.Commit, err error) int64 {
			require.NoError(t, err)
			require.Equal(t, strconv.FormatInt(c.ID, 10), c.Message)
			return c.ID
		}
		inStore := func(c *store.Commit) *store.Commit {
			read, err := s.Commit(t.Context(), c.ID)
			require.NoError(t, err)
			return read
		}
		for range 100 {
			source, target := g.pick(random), g.pick(random)
			chain := g.firstParents(target)
			want := chain[random.IntN(len(chain))]
			start, limit := inStore(target), dateOf(want).Add(time.Duration(random.IntN(2000)))
			switch random.IntN(4) {
			case 0:
				require.Equal(t, want.ID, idOf(s.AtDepth(t.Context(), start, want.Depth)), "seed %d", seed)
			case 1:
				require.Equal(t, want.ID, idOf(s.AtOrBefore(t.Context(), start, limit)), "seed %d", seed)
				require.EqualValues(t, 1, idOf(s.AtOrBefore(t.Context(), start, time.Unix(-1, 0))), "seed %d", seed)
			default:
				inMemory := g.mergeBases(source, target)
				found, err := MergeBases(t.Context(), s, inStore(source), start)
				require.NoError(t, err)
				require.Equal(t, inMemory.Floor, found.Floor, "seed %d", seed)
				require.Len(t, found.Commits, len(inMemory.Commits), "seed %d", seed)
				for i, base := range found.Commits {
					require.Equal(t, inMemory.Commits[i].ID, base.ID, "seed %d", seed)
				}
			}
		}
	}
}

func TestALongColdHistoryIsCrossedInOneQuery(t *testing.T) {
	g, root := newGraph(t)
	base := g.extend(root, 100)
	head := g.extend(base, 3000)
	s := g.stored()
	start, err := s.Commit(t.Context(), head.ID)
	require.NoError(t, err)
	_, err = s.Commit(t.Context(), base.ID)
	require.NoError(t, err)

	for name, walk := range map[string]func() (*store.Commit, error){
		"depth": func() (*store.Commit, error) { return s.AtDepth(t.Context(), start, base.Depth) },
		"date":  func() (*store.Commit, error) { return s.AtOrBefore(t.Context(), start, dateOf(base)) },
		"floor": func() (*store.Commit, error) { return s.AtFloor(t.Context(), start, base.Generation) },
	} {
		before := s.Stats().Queries
		found, err := walk()
		require.NoError(t, err)
		require.Equal(t, base.ID, found.ID, name)
		require.EqualValues(t, 1, s.Stats().Queries-before, name)
	}
}
