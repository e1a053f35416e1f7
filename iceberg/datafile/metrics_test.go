package datafile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/value"
)

func TestACutUpperBoundStaysAboveTheValue(t *testing.T) {
	for _, c := range []struct {
		kind, highest string
		upper         value.Value
	}{
		{"string", "ab", "ab"}, {"string", "a\U0010FFFFc", "b"}, {"string", "a\uD7FFc", "a\uE000"},
		{"string", "\U0010FFFF\U0010FFFFc", nil}, {"string", "a\xff", nil},
		{"binary", "a\xffc", "b"}, {"binary", "\xff\xff\x00", nil},
	} {
		_, upper := cutBounds(value.TypeNamed(c.kind), "", c.highest, 2)
		require.Equal(t, c.upper, upper, "%q", c.highest)
	}
}
