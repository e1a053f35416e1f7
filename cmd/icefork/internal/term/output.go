package term

import "io"

// Output is where a command prints, and in which form.
type Output struct {
	// Out takes answers. Notes takes everything else, so that Out can be piped.
	Out, Notes *Printer
	// JSON is --json.
	JSON bool
}

// Answer prints value as JSON under --json, and otherwise calls forPeople.
func (o *Output) Answer(value any, forPeople func()) error {
	if o.JSON {
		return o.Out.JSON(value)
	}
	forPeople()
	return nil
}

// AnswerOrFail is answer for a result that may itself be bad news, which makes the exit status 1.
func (o *Output) AnswerOrFail(value any, failed bool, forPeople func()) error {
	if err := o.Answer(value, forPeople); err != nil || !failed {
		return err
	}
	return ErrReported
}

// NewOutput prints answers to stdout, and notes to stderr.
func NewOutput(stdout, stderr io.Writer) Output {
	return Output{Out: NewPrinter(stdout), Notes: NewPrinter(stderr)}
}
