package term

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDurationsCountDays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0.5D": 12 * time.Hour,
		"50ms": 50 * time.Millisecond,
	} {
		var d, again DurationFlag
		require.NoError(t, d.Set(text))
		require.Equal(t, want, time.Duration(d), text)
		require.NoError(t, again.Set(d.String()))
		require.Equal(t, d, again)
	}
	for _, text := range []string{"", "7", "d", "0s", "-1h", "1w", "1d-1h", "99999d"} {
		require.Error(t, new(DurationFlag).Set(text), text)
	}
}
