package cli

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/escape"
	"github.com/icefork/icefork/spec"
)

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatCSV      = "csv"

	defaultRowLimit = 20
	maxRowsPerPage  = 10_000
)

// rowOptions are the flags of the commands that print rows.
type rowOptions struct {
	filter, format string
	// limit is 0 for the default.
	limit term.CountFlag
}

func (o *rowOptions) addFlags(cmd *cobra.Command, limitUsage string) {
	cmd.Flags().Var(term.NonBlank(&o.filter, "CONDITION"), "filter", `only the rows that pass, as in "total > 100"`)
	cmd.Flags().Var(&o.limit, "limit", limitUsage)
	term.AddChoiceFlag(cmd, &o.format, "format", []string{formatText, formatMarkdown, formatCSV},
		"how to print the rows (default: text)")
}

func (o *rowOptions) check(a *command.App) error {
	if a.JSON && o.format != "" {
		return term.UsageErrorf("give either --json or --format, not both")
	}
	return nil
}

// rowStyle prints rows in one format. Names and values are untrusted, so each style keeps text from acting as markup,
// as a formula, or as another kind of value.
type rowStyle struct {
	null string
	text func(string) string
	// print prints lines of cells, the first of which is the header.
	print func(out *term.Printer, indent string, lines [][]string)
}

func rowStyleOf(format string) rowStyle {
	switch format {
	case formatMarkdown:
		return rowStyle{null: "*null*", text: markdownText, print: printMarkdownTable}
	case formatCSV:
		return rowStyle{text: csvText, print: printCSV}
	}
	return rowStyle{null: "null", text: terminalText, print: (*term.Printer).Table}
}

func (s rowStyle) names(columns []spec.RowColumn) (cells []string) {
	for _, column := range columns {
		cells = append(cells, s.text(column.Name))
	}
	return cells
}

func (s rowStyle) cells(columns []spec.RowColumn, row spec.Row) (cells []string) {
	for _, column := range columns {
		cells = append(cells, s.cell(column, row[column.Name]))
	}
	return cells
}

// quotedNumber matches the numbers that JSON holds as strings.
var quotedNumber = regexp.MustCompile(`^(-?\d+(\.\d+)?|NaN)$`)

func (s rowStyle) cell(column spec.RowColumn, value json.RawMessage) string {
	if len(value) == 0 || string(value) == "null" {
		return s.null
	}
	if value[0] == '{' || value[0] == '[' {
		return s.text(compactJSON(value))
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	isNumber := strings.HasPrefix(column.Type, "decimal") || column.Type == "float" || column.Type == "double"
	if isNumber && quotedNumber.MatchString(text) {
		return text
	}
	return s.text(text)
}

// compactJSON also undoes the escaping of <, > and &, which people would not recognize.
func compactJSON(value json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	var compact strings.Builder
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&decoded) != nil || encoder.Encode(decoded) != nil {
		return string(value)
	}
	return strings.TrimSpace(compact.String())
}

// terminalText quotes text that could be taken for null, for a change, or for other text.
func terminalText(text string) string {
	if text == "" || text == "null" || text != strings.TrimSpace(text) || text[0] == '"' || strings.Contains(text, "→") {
		return strconv.Quote(text)
	}
	return text
}

// markdownText is a code span, in which links, mentions and HTML are inert.
func markdownText(text string) string {
	text = strings.ReplaceAll(escape.Line(terminalText(text)), "|", `\|`)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func printMarkdownTable(out *term.Printer, _ string, lines [][]string) {
	for _, cells := range slices.Insert(lines, 1, slices.Repeat([]string{"---"}, len(lines[0]))) {
		out.Line("| %s |", strings.Join(cells, " | "))
	}
}

// formulaStart matches text that a spreadsheet would run.
var formulaStart = regexp.MustCompile(`^[\s\pZ]*[=+\-@＝＋－＠]`)

// csvText always quotes, which tells empty text from null.
func csvText(text string) string {
	text = escape.Line(text)
	if formulaStart.MatchString(text) {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

func printCSV(out *term.Printer, _ string, lines [][]string) {
	for _, cells := range lines {
		out.Line("%s", strings.Join(cells, ","))
	}
}
