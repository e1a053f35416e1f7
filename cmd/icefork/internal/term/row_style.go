package term

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icefork/icefork/server/escape"
	"github.com/icefork/icefork/spec"
)

// The formats in which rows are printed.
const (
	FormatText     = "text"
	FormatMarkdown = "markdown"
	FormatCSV      = "csv"
)

// RowStyle prints rows in one format. Names and values are untrusted, so each style keeps text from acting as markup,
// as a formula, or as another kind of value.
type RowStyle struct {
	null string
	// Text returns a name or a string as a cell.
	Text func(string) string
	// Print prints lines of cells, the first of which is the header.
	Print func(out *Printer, indent string, lines [][]string)
}

// RowStyleOf returns the style of a format, by default text.
func RowStyleOf(format string) RowStyle {
	switch format {
	case FormatMarkdown:
		return RowStyle{null: "*null*", Text: markdownText, Print: printMarkdownTable}
	case FormatCSV:
		return RowStyle{Text: csvText, Print: printCSV}
	}
	return RowStyle{null: "null", Text: terminalText, Print: (*Printer).Table}
}

// Names returns the header of some columns.
func (s RowStyle) Names(columns []spec.RowColumn) (cells []string) {
	for _, column := range columns {
		cells = append(cells, s.Text(column.Name))
	}
	return cells
}

// Cells returns a row's values in some columns.
func (s RowStyle) Cells(columns []spec.RowColumn, row spec.Row) (cells []string) {
	for _, column := range columns {
		cells = append(cells, s.Cell(column, row[column.Name]))
	}
	return cells
}

// quotedNumber matches the numbers that JSON holds as strings.
var quotedNumber = regexp.MustCompile(`^(-?\d+(\.\d+)?|NaN)$`)

// Cell returns one value.
func (s RowStyle) Cell(column spec.RowColumn, value json.RawMessage) string {
	if len(value) == 0 || string(value) == "null" {
		return s.null
	}
	if value[0] == '{' || value[0] == '[' {
		return s.Text(compactJSON(value))
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	isNumber := strings.HasPrefix(column.Type, "decimal") || column.Type == "float" || column.Type == "double"
	if isNumber && quotedNumber.MatchString(text) {
		return text
	}
	return s.Text(text)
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

func printMarkdownTable(out *Printer, _ string, lines [][]string) {
	for _, cells := range slices.Insert(lines, 1, slices.Repeat([]string{"---"}, len(lines[0]))) {
		out.Line("| %s |", strings.Join(cells, " | "))
	}
}

// formulaStart matches text that a spreadsheet would run.
var formulaStart = regexp.MustCompile(`^[\s\pZ]*[=+\-@＝＋－＠]`)

// csvText always quotes, which tells empty text from null.
func csvText(text string) string {
	if formulaStart.MatchString(text) {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// betweenBreaks matches all but line breaks and tabs, which a quoted cell can hold and a terminal can show.
var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

func printCSV(out *Printer, _ string, lines [][]string) {
	for _, cells := range lines {
		out.write(betweenBreaks.ReplaceAllStringFunc(strings.Join(cells, ","), escape.Line) + "\n")
	}
}
