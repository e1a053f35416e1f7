package proptest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEnvironmentChoosesTheSeeds(t *testing.T) {
	seeds := func(seed, long string) []uint64 {
		t.Setenv(seedVariable, seed)
		t.Setenv(longVariable, long)
		return slices.Collect(Seeds(t, 0, 3))
	}
	require.Equal(t, []uint64{0, 1, 2}, seeds("", ""))
	require.Equal(t, []uint64{40, 41, 42}, seeds("40", ""))

	long := seeds("", "1")
	require.Len(t, long, 3*longFactor)
	require.Equal(t, freshSeed, long[0])
	require.EqualValues(t, 40, seeds("40", "1")[0])
}
