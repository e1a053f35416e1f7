package ref_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"pgregory.net/rapid"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

func TestParseName(t *testing.T) {
	for _, text := range []string{
		"main", "etl/Backfill-2", "v1.0", "1.0", "_", ".a", "开发", "हिन्दी", "e\u0301", strings.Repeat("a", 255),
	} {
		name, err := ref.ParseName(text)
		require.NoError(t, err)
		require.Equal(t, ref.Name(text), name)
	}
}

func TestParseNameRefuses(t *testing.T) {
	for text, cause := range map[string]string{
		"": "blank", " \t": "blank",
		"2025": "all digits", "٢٠٢٥": "all digits",
		".": `cannot be "."`, "a..b": `".."`,
		"/a": "start or end", "a/": "start or end", "a//b": `"//"`,
		"a b": `not " "`, "a@b": `not "@"`, "a\n": `not "\n"`, "a\xff": "UTF-8",
		"\u0301a": "must follow a letter", "a-\u0301": "must follow a letter",
		"\u3164": "invisible", "main\uFE0F": "invisible",

		strings.Repeat("a", 256):           "at most 255 bytes",
		strings.Repeat("a", 100_000):       `aaa"...: a name takes at most 255 bytes`,
		strings.Repeat("İ", 100):           "in lower case this one takes 300",
		"a" + strings.Repeat("\u0301", 31): "so many combining marks",
	} {
		_, err := ref.ParseName(text)
		require.ErrorIs(t, err, fault.BadRequest, text)
		require.ErrorContains(t, err, cause)
		require.Less(t, len(err.Error()), 300)
	}
}

func TestKey(t *testing.T) {
	for name, want := range map[ref.Name]string{
		"ETL/Backfill": "etl/backfill",
		"CAFE\u0301":   "caf\u00e9",
		"Straße":       "strasse",
		"ΟΔΟΣ":         "οδοσ",
		"οδος":         "οδοσ",
		"İzmir":        "i\u0307zmir",
		"ırmak":        "ırmak",
	} {
		require.Equal(t, want, name.Key())
	}
	require.True(t, ref.Name("MAIN").IsMain())
	require.False(t, ref.Name("maın").IsMain())
}

// checkOtherSpellings lower-cases by Unicode's full mapping, as Java's toLowerCase(ENGLISH) does.
func checkOtherSpellings(t require.TestingT, text string) {
	name, err := ref.ParseName(text)
	if err != nil {
		require.ErrorIs(t, err, fault.BadRequest)
		return
	}
	for _, spelling := range []string{name.Key(), cases.Lower(language.English).String(text)} {
		other, err := ref.ParseName(spelling)
		require.NoError(t, err, "%+q", text)
		require.Equal(t, name.Key(), other.Key(), "%+q", text)
	}
}

func TestEveryCasedLetterAndMarkKeepsItsKey(t *testing.T) {
	for r := range unicode.MaxRune {
		if unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.Lm, unicode.M) {
			checkOtherSpellings(t, "A"+string(r))
		}
	}
}

func TestNamesKeepTheirKey(t *testing.T) {
	names := rapid.StringOfN(rapid.RuneFrom([]rune("aIİıΣςßẞᾼǰŉᎠꭰ각\u0301\u0307\u0316\u0345-")), 1, 8, -1)
	proptest.Check(t, func(t *rapid.T) { checkOtherSpellings(t, names.Draw(t, "name")) })
}

func FuzzParseName(f *testing.F) {
	for _, seed := range []string{"etl/Backfill", "İ\u0316", "ᾼ\u0301Σ", "Ꭰ각"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkOtherSpellings(t, text) })
}
