package term

import (
	"errors"
	"fmt"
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
		o.Notes.Text("", "icefork: "+err.Error())
	case len(failure.Conflicts) > 0:
		o.reportConflicts(cmd, err, failure)
	case len(failure.Violations) > 0:
		o.reportViolations(failure)
	case isUsageError(err):
		o.Notes.Text("", fmt.Sprintf("icefork: %s\nSee: %s --help", err, cmd.CommandPath()))
	default:
		o.Notes.Text("", "icefork: "+err.Error())
	}
}

func (o *Output) reportConflicts(cmd *cobra.Command, err error, failure *spec.Failure) {
	o.Notes.Line("%s", failure.Detail.Message)
	o.Notes.Blank()
	PrintConflicts(o.Notes, failure.Conflicts)

	attempt, hint := AttemptOf(cmd), Attempt{}
	if other, ok := errors.AsType[attemptError](err); ok {
		attempt, hint = other.attempt, other.attempt
	}
	ways, takes := attempt.WaysOn(failure.Conflicts), attempt.Takes(failure.Conflicts)
	// Reverts and cherry-picks have no strategy to choose.
	if len(ways) == 0 || hint.Start == "" && cmd.Flags().Lookup("granularity") == nil {
		o.Notes.Line("Nothing was changed. Keep one side with %s, or redo the work on a new branch.",
			strings.TrimSpace(hint.With(takes...)))
		return
	}
	o.Notes.Line("Nothing was changed. Redo the work on a new branch, or go on with one of these:")
	o.Notes.Blank()
	o.Notes.Table("  ", append(ways, []string{"Keep one side, =source or =target:", attempt.With(takes...)}))
}
