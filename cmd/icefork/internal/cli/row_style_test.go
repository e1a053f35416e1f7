package cli

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/escape"
	"github.com/icefork/icefork/spec"
)

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct{ kind, value, text, markdown, csv string }{
		{"string", `null`, `null`, `*null*`, ``},
		{"string", `"null"`, `"null"`, "`\"null\"`", `"null"`},
		{"string", `""`, `""`, "`\"\"`", `""`},
		{"string", `"a → b"`, `"a → b"`, "`\"a → b\"`", `"a → b"`},
		{"string", `"=SUM(A1)"`, `=SUM(A1)`, "`=SUM(A1)`", `"'=SUM(A1)"`},
		{"string", `" @ann"`, `" @ann"`, "`\" @ann\"`", `"' @ann"`},
		{"string", `"-5"`, `-5`, "`-5`", `"'-5"`},
		{"string", "\"a|`b`, \\\"c\\\"\"", "a|`b`, \"c\"", "`` a\\|`b`, \"c\" ``", "\"a|`b`, \"\"c\"\"\""},
		{"long", `-9007199254740993`, `-9007199254740993`, `-9007199254740993`, `-9007199254740993`},
		{"decimal(9, 2)", `"-1.50"`, `-1.50`, `-1.50`, `-1.50`},
		{"decimal(9, 2)", `"=1"`, `=1`, "`=1`", `"'=1"`},
		{"list", `["\u003cb\u003e", 1.0]`, `["<b>",1.0]`, "`[\"<b>\",1.0]`", `"[""<b>"",1.0]"`},
	} {
		cells := map[string]string{term.FormatText: c.text, term.FormatMarkdown: c.markdown, term.FormatCSV: c.csv}
		for format, want := range cells {
			cell := term.RowStyleOf(format).Cell(spec.RowColumn{Type: c.kind}, json.RawMessage(c.value))
			require.Equal(t, want, cell, "%s as %s", c.value, format)
		}
	}
}

func TestControlCharactersInRowsAreEscaped(t *testing.T) {
	const hostile = "a\x1b[2J\r\n\tb"
	value, err := json.Marshal(hostile)
	require.NoError(t, err)
	rows := spec.Rows{Columns: []spec.RowColumn{{Name: hostile, Type: "string"}}, Rows: []spec.Row{{hostile: value}}}
	for format, lines := range map[string]int{term.FormatText: 2, term.FormatMarkdown: 3} {
		var printed strings.Builder
		printRows(term.NewPrinter(&printed), format, rows)
		require.Equal(t, lines, strings.Count(printed.String(), "\n"), format)
		require.False(t, strings.ContainsAny(printed.String(), "\x1b\r\t"), format)
	}

	var printed strings.Builder
	printRows(term.NewPrinter(&printed), term.FormatCSV, rows)
	records, err := csv.NewReader(strings.NewReader(printed.String())).ReadAll()
	require.NoError(t, err)
	cell := escape.Line("a\x1b[2J\r") + "\n\tb"
	require.Equal(t, [][]string{{cell}, {cell}}, records)
}
