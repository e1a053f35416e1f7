package ref_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec/fault"
)

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2025-05-19T06:11:33Z":            "2025-05-19T06:11:33Z",
		"2025-05-19t06:11:33z":            "2025-05-19T06:11:33Z",
		"2025-05-19 06:11:33":             "2025-05-19T06:11:33Z",
		"2025-05-19T08:11:33+02:00":       "2025-05-19T06:11:33Z",
		"2025-05-19 08:11:33.5 02:00":     "2025-05-19T06:11:33.5Z",
		"2025-05-18T23:41:33-06:30":       "2025-05-19T06:11:33Z",
		"2025-05-19":                      "2025-05-19T00:00:00Z",
		"2025-05-19T06:11:33.1234567899Z": "2025-05-19T06:11:33.123456789Z",
		"2016-12-31T23:59:60Z":            "2016-12-31T23:59:59.999999999Z",
	} {
		got, err := ref.ParseTime(text)
		require.NoError(t, err)
		require.Equal(t, want, got.Format(time.RFC3339Nano))
	}
}

func TestParseTimeRefuses(t *testing.T) {
	for cause, texts := range map[string][]string{
		"looks like": {
			"", "yesterday", "2025-5-19", "2025-05-19T6:11:33Z", "2025-05-19T06:11", "2025-05-19T06:11:33,5Z",
			"2025-05-19T06:11:33+24:00", "2025-05-19\n",
		},
		"no such":       {"2025-02-29", "2025-13-01", "2025-05-19T24:00:00Z", "2025-05-19T06:11:61Z"},
		"must be after": {"0001-01-01", "0001-01-01T01:00:00+01:00", "0000-06-01", "9999-12-31T23:00:00-02:00"},
	} {
		for _, text := range texts {
			_, err := ref.ParseTime(text)
			require.ErrorIs(t, err, fault.BadRequest, text)
			require.ErrorContains(t, err, cause)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2025-05-19 08:11:33.5 02:00")
	f.Add("0001-01-01")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ref.ParseTime(text)
		if err != nil {
			require.ErrorIs(t, err, fault.BadRequest)
			return
		}
		require.False(t, got.IsZero())
		again, err := ref.ParseTime(got.Format(time.RFC3339Nano))
		require.NoError(t, err)
		require.Equal(t, got, again)
	})
}
