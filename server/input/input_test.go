package input_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/server/input"
)

// check holds read to the values of good, and to errors that contain the texts of bad.
func check[T any](t *testing.T, read func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		got, err := read(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, cause := range bad {
		_, err := read(text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestCount(t *testing.T) {
	const whole = "expected a whole number"
	check(t, input.Count, map[string]int64{
		"0": 0, " 12 ": 12, "+3": 3, "010": 10, "1,500": 1500, "1 000 000": 1e6, "1\u202f000": 1000, "1'000": 1000,
		"1_000": 1000, "9223372036854775807": 1<<63 - 1,
	}, map[string]string{
		"": whole, "-1": whole, "1,5": whole, "1.000": whole, "1,0000": whole, "1 2": whole, "0x10": whole, "5k": whole,
		"1,000.5": whole, "9223372036854775808": whole,
	})
}

func TestFraction(t *testing.T) {
	const number = "expected a number"
	check(t, input.Fraction, map[string]float64{
		"0.25": 0.25, ".5": 0.5, "0,25": 0.25, "0,125": 0.125, "2": 2, "1e-3": 0.001, "10%": 0.1, " 12,5 % ": 0.125,
	}, map[string]string{
		"": number, "%": number, "-1": number, "NaN": number, "inf": number, "0x1p-2": number, "1/2": number,
		"1e999": number, "1,125": "write 1125 or 1.125",
	})
}

func TestSize(t *testing.T) {
	check(t, input.Size, map[string]int64{
		"500": 500, "1,500": 1500, "1,500 B": 1500, "2GB": 2e9, " 2 gb\r\n": 2e9, "1.5GB": 1.5e9, "1,5GB": 1.5e9,
		"1,25\u00a0GB": 1.25e9, "2,000 MB": 2e9, "1 500 MB": 1.5e9, "1,234.5kB": 1234500, "512Mi": 512 << 20,
		"1.5 KiB": 1536, "4.35kB": 4350,
	}, map[string]string{
		"1,500GB": "1,500 has two readings: write 1500 or 1.5", "20.000 MB": "write 20000 or 20",
		"1.500": "whole number", "1 5GB": "expected a number", "1.234,5MB": "expected a number", "-1GB": "from 0",
		"": "expected a size", "GB": "expected a size", "2 gigs": "expected a size", "10EB": "too large",
	})
}

func TestSwitch(t *testing.T) {
	check(t, input.Switch, map[string]bool{"TRUE": true, " yes ": true, "On": true, "1": true, "no": false, "0": false},
		map[string]string{"": "expected true or false", "maybe": `not "maybe"`})
}

func TestUnquote(t *testing.T) {
	for text, want := range map[string]string{
		` " a b " `: "a b", "'a'\r": "a", "“a”": "a", `""`: "", `"`: `"`, `"a`: `"a`, `"a"."b"`: `"a"."b"`,
		`"Ada L" <a@example.com>`: `"Ada L" <a@example.com>`, `'"a.b"'`: `"a.b"`,
	} {
		require.Equal(t, want, input.Unquote(text), text)
	}
}

func TestPathsAndLocations(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	paths := map[string]string{
		"": "", "lake": "lake", ` "/data/my lake" `: "/data/my lake", "~": home, "'~/lake'": filepath.Join(home, "lake"),
		"./~/lake": "./~/lake", "/data/ada's": "/data/ada's", "./at-10:00": "./at-10:00", "/data/a$b": "/data/a$b",
	}
	mistakes := map[string]string{
		`"/data`: "quote", `/data"`: "quote", "~ada/lake": "only ~/", "$HOME/lake": "expanded $HOME",
		"/data/${STAGE}": "expanded ${STAGE}", "/data/$(STAGE)": "expanded $(STAGE)", `%APPDATA%\lake`: "%APPDATA%",
	}
	check(t, input.Path, paths, mistakes)
	check(t, input.Location, paths, mistakes)

	check(t, input.Path, map[string]string{"at-10:00": "at-10:00"}, map[string]string{"s3://bucket": "not a URL"})
	const slip = "neither a URL nor a plain path"
	check(t, input.Location, map[string]string{`"s3://b/lake"`: "s3://b/lake", "file:/data": "file:/data"},
		map[string]string{"s3:/b": slip, "s3//b": slip, "db:5432/lake": slip, "ada:secret@db/lake": slip})
}

func TestAFolderThatIsNamedAsTypedIsNeverPassedOver(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	for _, typed := range []string{"~/lake", `"/data/lake"`, `"s3://bucket/lake"`} {
		require.NoError(t, os.MkdirAll(typed, 0o700))
		_, err := input.Location(typed)
		require.ErrorContains(t, err, "two readings", typed)

		literal, err := filepath.Abs(typed)
		require.NoError(t, err)
		check(t, input.Location, map[string]string{literal: literal}, nil)
	}
}
