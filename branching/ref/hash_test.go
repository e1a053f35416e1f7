package ref_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec/fault"
)

func TestHashPrefix(t *testing.T) {
	hash := ref.Hash{0x43, 0x07, 0xab, 0x2b, 31: 0x01}
	require.Equal(t, "4307ab2b", hash.Short())
	require.Equal(t, "4307ab2b"+strings.Repeat("0", 55)+"1", hash.String())

	prefix, err := ref.ParseHashPrefix("4307AB2")
	require.NoError(t, err)
	require.Equal(t, ref.HashPrefix("4307ab2"), prefix)
	require.True(t, prefix.Matches(hash))
	require.False(t, prefix.Matches(ref.Hash{0x43, 0x07, 0xab, 0x30}))

	low, high := prefix.Range()
	require.Equal(t, "4307ab2"+strings.Repeat("0", 57), low.String())
	require.Equal(t, "4307ab2"+strings.Repeat("f", 57), high.String())

	low, high = ref.HashPrefix(hash.String()).Range()
	require.Equal(t, hash, low)
	require.Equal(t, hash, high)
}

func TestParseHashPrefixRefuses(t *testing.T) {
	for text, cause := range map[string]string{
		"": "not 0", "430779": "not 6", strings.Repeat("a", 65): "not 65", "4307792g": `not "g"`,
	} {
		_, err := ref.ParseHashPrefix(text)
		require.ErrorIs(t, err, fault.BadRequest, text)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzParseHashPrefix(f *testing.F) {
	f.Add("4307792B")
	f.Fuzz(func(t *testing.T, text string) {
		prefix, err := ref.ParseHashPrefix(text)
		if err != nil {
			require.ErrorIs(t, err, fault.BadRequest)
			return
		}
		low, high := prefix.Range()
		require.True(t, prefix.Matches(low) && prefix.Matches(high))
	})
}
