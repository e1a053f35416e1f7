package spec_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func TestDurationsAreReadAndSurviveJSON(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0": 0, "0d": 0, "90s": 90 * time.Second, "1500ms": 1500 * time.Millisecond, "5m": 5 * time.Minute, "72h": 3 * day,
		"\t7d\n": 7 * day,
		"1.5D":   36 * time.Hour, "1d12h": 36 * time.Hour, "1d2h3m4s": 26*time.Hour + 184*time.Second, "36500d": 36500 * day,
	} {
		got, err := spec.ParseDuration(text)
		require.NoError(t, err, text)
		require.Equal(t, want, time.Duration(got), text)

		encoded, err := json.Marshal(got)
		require.NoError(t, err)
		var decoded spec.Duration
		require.NoError(t, json.Unmarshal(encoded, &decoded), text)
		require.Equal(t, got, decoded, text)
	}
}

func TestADurationIsShownInItsLargestWholeUnit(t *testing.T) {
	for text, want := range map[string]string{"72h": "3d", "1d12h": "36h", "5400s": "90m", "90s": "1m30s", "0": "0s"} {
		d, err := spec.ParseDuration(text)
		require.NoError(t, err)
		require.Equal(t, want, d.String())
	}
}

func TestWhatIsNoDurationIsRefused(t *testing.T) {
	for _, text := range []string{
		"", " ", "7", "d", "1d5", "1dd", "1d1d", "1h1d", "-1s", "-1d", "1d-1h", "1w", "1y", "6M", "7 d", "7days", "1e3d",
		"NaNd",
		"36501d", "36500d1h", "999999d", "2562047h", "99999d2562047h", "9999999999999999999h",
	} {
		_, err := spec.ParseDuration(text)
		require.ErrorContains(t, err, "is not a duration", "%q", text)
	}
	var d spec.Duration
	require.Error(t, json.Unmarshal([]byte("30"), &d), "a bare number has no unit")
}
