package history

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/proptest"
)

func TestOnlyYieldsWhatOneCommitReachesAndTheOtherDoesNot(t *testing.T) {
	const limit = 60
	for seed := range proptest.Seeds(t, 0, 20) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := randomGraph(t, random)
		for range 100 {
			source, target := g.pick(random), g.pick(random)
			only, count := new(big.Int).AndNot(g.reach[source.ID], g.reach[target.ID]), 0
			for i := range only.BitLen() {
				count += int(only.Bit(i))
			}
			found := g.only(source, target, limit)
			require.Len(t, found, min(count, limit), "seed %d", seed)
			for _, c := range found {
				require.EqualValues(t, 1, only.Bit(int(c.ID)), "seed %d", seed)
			}
		}
	}
}

func TestOnlyCostsLittleHoweverFarTheOtherHasMoved(t *testing.T) {
	g, root := newGraph(t)
	branch, main := g.extend(root, 3), g.extend(root, 5000)
	g.reads = 0
	require.Len(t, g.only(branch, main, 100), 3)
	require.Len(t, g.only(main, branch, 100), 100)
	require.Less(t, g.reads, 200)
}

func (g *graph) only(source, target *store.Commit, limit int) (found []*store.Commit) {
	for c, err := range Only(g.t.Context(), g, []*store.Commit{source}, []*store.Commit{target}) {
		require.NoError(g.t, err)
		found = append(found, c)
		if len(found) == limit {
			break
		}
	}
	return found
}
