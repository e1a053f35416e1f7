package term

import (
	"io"
	"strings"

	"github.com/icefork/icefork/spec/shell"
)

// Output is where a command prints, and in which form.
type Output struct {
	// Out takes answers. Notes takes everything else, so that Out can be piped.
	Out, Notes *Printer
	// JSON is --json.
	JSON bool
	// URI is --uri.
	URI string
}

// Command returns a command line to suggest, for the same server. The subcommand may have flags, ready for a shell.
func (o *Output) Command(subcommand string, args ...string) string {
	line := "icefork "
	if o.URI != "" {
		line += shell.Join("--uri", o.URI) + " "
	}
	return strings.TrimSpace(line + subcommand + " " + shell.Arguments(args...))
}

// Answer prints value as JSON under --json, and otherwise calls printText.
func (o *Output) Answer(value any, printText func()) error {
	if o.JSON {
		return o.Out.JSON(value)
	}
	printText()
	return nil
}

// AnswerOrFail is Answer for a result that may report a failure. If failed is set, the exit status is 1.
func (o *Output) AnswerOrFail(value any, failed bool, printText func()) error {
	if err := o.Answer(value, printText); err != nil || !failed {
		return err
	}
	return ErrReported
}

// NewOutput prints answers to stdout, and notes to stderr.
func NewOutput(stdout, stderr io.Writer) Output {
	return Output{Out: NewPrinter(stdout), Notes: NewPrinter(stderr)}
}
