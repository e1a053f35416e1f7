package branching

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALeadIsWhatOneCommitReachesAndTheOtherDoesNot(t *testing.T) {
	const limit = 60
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := randomGraph(t, random)
		for range 100 {
			source, target := g.pick(random), g.pick(random)
			only, count := new(big.Int).AndNot(g.reach[source.ID], g.reach[target.ID]), 0
			for i := range only.BitLen() {
				count += int(only.Bit(i))
			}
			lead, err := leadOver(t.Context(), g, source, target, limit)
			require.NoError(t, err)
			require.Len(t, lead.Hashes, min(count, limit), "seed %d", seed)
			require.Equal(t, count > limit, lead.More, "seed %d", seed)
		}
	}
}

func TestALeadCostsLittleHoweverFarTheOtherHasMoved(t *testing.T) {
	g, root := newGraph(t)
	branch, main := g.extend(root, 3), g.extend(root, 5000)
	g.reads = 0
	ahead, err := leadOver(t.Context(), g, branch, main, 99)
	require.NoError(t, err)
	require.Len(t, ahead.Hashes, 3)
	behind, err := leadOver(t.Context(), g, main, branch, 99)
	require.NoError(t, err)
	require.True(t, behind.More)
	require.Less(t, g.reads, 200)
}
