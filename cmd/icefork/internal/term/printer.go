package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/icefork/icefork/server/escape"
)

// Printer is the only way from a command to the terminal. Names, messages and errors are untrusted text, so a Printer
// escapes the control characters of every line.
type Printer struct {
	to  io.Writer
	err error
}

// NewPrinter returns a Printer that writes to w.
func NewPrinter(w io.Writer) *Printer { return &Printer{to: w} }

// Err returns the error of the first write that failed.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.to, text)
	}
}

// Line prints one line.
func (p *Printer) Line(format string, args ...any) {
	p.write(escape.Line(fmt.Sprintf(format, args...)) + "\n")
}

// Blank prints an empty line.
func (p *Printer) Blank() { p.write("\n") }

// Text prints text that may have several lines, each after the indent.
func (p *Printer) Text(indent, text string) {
	for line := range strings.Lines(text) {
		p.Line("%s", strings.TrimRight(indent+strings.ReplaceAll(line, "\t", "    "), " \r\n"))
	}
}

// Table prints rows in aligned columns, each row after the indent.
func (p *Printer) Table(indent string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escape.Line(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = columns.Flush()
	p.Text(indent, aligned.String())
}

// JSON prints value as JSON. It also escapes the control characters that JSON allows raw.
func (p *Printer) JSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r != '\n' && escape.IsControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	p.write(safe.String())
	return nil
}
