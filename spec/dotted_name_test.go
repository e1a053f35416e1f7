package spec_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

func TestSplitAndJoinName(t *testing.T) {
	for _, c := range []struct {
		text, joined string
		parts        []string
	}{
		{"orders", "orders", []string{"orders"}},
		{`"sales".my örders`, "sales.my örders", []string{"sales", "my örders"}},
		{" sales . my orders\u00a0\r\n", "sales.my orders", []string{"sales", "my orders"}},
		{` "sales" . " a " `, `sales." a "`, []string{"sales", " a "}},
		{`sales."odd.name"`, `sales."odd.name"`, []string{"sales", "odd.name"}},
		{"`a.b`.`c``d`", "\"a.b\".\"c`d\"", []string{"a.b", "c`d"}},
		{"`a\"b`", `"a""b"`, []string{`a"b`}},
		{`""""."""a"""`, `""""."""a"""`, []string{`"`, `"a"`}},
	} {
		parts, err := spec.SplitName(c.text)
		require.NoError(t, err)
		require.Equal(t, c.parts, parts)
		require.Equal(t, c.joined, spec.JoinName(parts))
	}
}

func TestSplitNameRefuses(t *testing.T) {
	for text, cause := range map[string]string{
		"": "empty", ".a": "empty", "a.": "empty", "a..b": "empty", "a. .b": "empty", `a.""`: "empty",
		`"a`: `closing " is missing`, `"a""`: `closing " is missing`, "`a\"": "closing ` is missing",
		`"a"b`: "a dot must follow", `a"b"`: "must itself be quoted",
	} {
		_, err := spec.SplitName(text)
		require.ErrorIs(t, err, fault.BadRequest, text)
		require.ErrorContains(t, err, cause)
	}
}

func TestJoinedNamesSplitBack(t *testing.T) {
	names := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aé .\"`")), 1, 6, -1), 1, 4)
	proptest.Check(t, func(t *rapid.T) {
		want := names.Draw(t, "parts")
		got, err := spec.SplitName(spec.JoinName(want))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func FuzzSplitName(f *testing.F) {
	f.Add("sales.\"odd.\"\"name\".`a``b`")
	f.Fuzz(func(t *testing.T, text string) {
		parts, err := spec.SplitName(text)
		if err != nil {
			require.ErrorIs(t, err, fault.BadRequest)
			return
		}
		again, err := spec.SplitName(spec.JoinName(parts))
		require.NoError(t, err)
		require.Equal(t, parts, again)
	})
}
