package datafile

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryNaNHasOneHash(t *testing.T) {
	require.Equal(t, hashFloat(math.NaN(), 1), hashFloat(math.Float64frombits(0xfff8_0000_0000_0abc), 1))
}
