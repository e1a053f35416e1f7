package term

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// ReportError prints the error with which cmd ended. Under --json it is the command's answer.
func (o *Output) ReportError(cmd *cobra.Command, err error) {
	if errors.Is(err, ErrReported) {
		return
	}
	failure := AsFailure(err)
	if o.JSON {
		// If standard output fails, the error still goes to standard error.
		if err := o.Out.JSON(failure); err == nil && o.Out.Err() == nil {
			return
		}
	}
	switch {
	case errors.Is(err, fault.RunState): // its conflicts and violations are those of an earlier call
		o.Notes.Text("", "icefork: "+o.pointAtServer(err.Error()))
	case len(failure.Conflicts) > 0:
		o.reportConflicts(cmd, err, failure)
	case len(failure.Violations) > 0:
		o.reportViolations(cmd, err, failure)
	case isUsageError(err):
		o.Notes.Text("", fmt.Sprintf("icefork: %s\nSee: %s --help", err, cmd.CommandPath()))
	default:
		o.Notes.Text("", "icefork: "+o.pointAtServer(err.Error()))
	}
}

func (o *Output) reportConflicts(cmd *cobra.Command, err error, failure *spec.Failure) {
	o.Notes.Line("%s", failure.Detail.Message)
	o.Notes.Blank()
	PrintConflicts(o.Notes, failure.Conflicts)

	attempt, cmd := refusedAttempt(cmd, err)
	var ways [][]string
	if cmd.Flags().Lookup("granularity") != nil {
		ways = append(attempt.LosslessWays(failure.Conflicts), attempt.TakeRowsWay(failure.Conflicts)...)
	}
	o.Notes.Line("Nothing was changed. Redo the work on a new branch, or go on as below.")
	o.Notes.Blank()
	o.Notes.Table("  ", append(ways, attempt.TakeWay(failure.Conflicts)))
	o.Notes.Blank()
	o.Notes.Line("To discard the source's side instead, write =target for =source.")
}

// suggestedCommand matches the start of a command that a message suggests.
var suggestedCommand = regexp.MustCompile("(: |`)icefork ([a-z-]+)")

// pointAtServer adds --uri to the commands in a message, which was written without knowing of the flag.
func (o *Output) pointAtServer(message string) string {
	return suggestedCommand.ReplaceAllStringFunc(message, func(start string) string {
		before, subcommand, _ := strings.Cut(start, "icefork ")
		if subcommand == "serve" {
			return start
		}
		return before + o.Command(subcommand)
	})
}
