package history

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/proptest"
)

func (g *graph) latest(head, exclude *store.Commit, wanted ...*store.Commit) []int64 {
	var positions []store.Position
	for _, c := range wanted {
		positions = append(positions, c.Position())
	}
	ids, err := Latest(g.t.Context(), g, head, []*store.Commit{exclude}, positions)
	require.NoError(g.t, err)
	return ids
}

func TestLatestFindsTheWantedCommitsThatNoOtherDescendsFrom(t *testing.T) {
	for seed := range proptest.Seeds(t, 0, 20) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := randomGraph(t, random)
		has := func(head, c *store.Commit) bool { return g.reach[head.ID].Bit(int(c.ID)) == 1 }
		for range 200 {
			head, exclude := g.pick(random), g.pick(random)
			var wanted, own []*store.Commit
			for range 1 << random.IntN(7) {
				c := g.pick(random)
				wanted = append(wanted, c)
				if has(head, c) && !has(exclude, c) && !slices.Contains(own, c) {
					own = append(own, c)
				}
			}
			var want []int64
			for _, c := range own {
				if !slices.ContainsFunc(own, func(later *store.Commit) bool { return later != c && has(later, c) }) {
					want = append(want, c.ID)
				}
			}
			require.ElementsMatch(t, want, g.latest(head, exclude, wanted...), "seed %d", seed)
		}
	}
}

func TestLatestCostsLittleHoweverLongBothSidesAre(t *testing.T) {
	g, root := newGraph(t)
	// Sets of ancestors would take a gigabyte here.
	extend := func(c *store.Commit, count int) *store.Commit {
		for range count {
			links, err := LinksAfter(t.Context(), g, c, nil)
			require.NoError(t, err)
			c = &store.Commit{ID: int64(len(g.commits)), Links: links}
			g.commits = append(g.commits, c)
		}
		return c
	}
	failed := extend(root, 2)
	source, target := extend(failed, 100_000), extend(root, 100_000)
	g.reads = 0
	require.Equal(t, []int64{failed.ID}, g.latest(source, target, failed))
	require.Less(t, g.reads, 100)
}
