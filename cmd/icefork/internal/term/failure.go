package term

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/engines"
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
		o.reportConflicts(cmd, failure)
	case len(failure.Violations) > 0:
		o.reportViolations(failure)
	case isUsageError(err):
		o.Notes.Text("", fmt.Sprintf("icefork: %s\nSee: %s --help", err, cmd.CommandPath()))
	default:
		o.Notes.Text("", "icefork: "+err.Error())
	}
}

// ConflictRows returns conflicts as rows for Printer.Table.
func ConflictRows(conflicts []spec.Conflict) [][]string {
	var rows [][]string
	for _, conflict := range conflicts {
		rows = append(rows, []string{DottedName(conflict.Identifier), conflict.Message})
		if n := len(conflict.Partitions); n > 1 || n == 1 && !strings.Contains(conflict.Message, conflict.Partitions[0]) {
			rows = append(rows, []string{"", "partitions: " + SomeOf(conflict.Partitions, n)})
		}
	}
	return rows
}

func (o *Output) reportConflicts(cmd *cobra.Command, failure *spec.Failure) {
	o.Notes.Line("%s", failure.Detail.Message)
	o.Notes.Blank()
	o.Notes.Table("  ", ConflictRows(failure.Conflicts))
	o.Notes.Blank()

	hint := "--take " + SuggestTake(cmd, failure.Conflicts[0])
	if cmd.Flags().Lookup("take") == nil {
		hint = "icefork merge " + hint
	}
	o.Notes.Line("Nothing was changed. Keep one side with %s, or redo the work on a new branch.", hint)
}

// SuggestTake returns the narrowest --take that resolves a conflict, since taking one side discards the other side's
// rows.
func SuggestTake(cmd *cobra.Command, conflict spec.Conflict) string {
	name := DottedName(conflict.Identifier)
	if cmd.Flags().Changed("granularity") && len(conflict.Partitions) > 0 {
		name += "[" + conflict.Partitions[0] + "]"
	}
	return engines.ShellQuote(name + "=" + spec.TakeSource)
}
