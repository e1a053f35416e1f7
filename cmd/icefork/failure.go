package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitConflict = 3
)

type usageError struct{ error }

// usageErrorf makes an error that ends the program with the status for wrong usage.
func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func isUsageError(err error) bool { return errors.As(err, &usageError{}) }

// statusError ends the program with a status of its own, such as a child's.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// errReported is the error of a command that has itself said what went wrong.
var errReported = errors.New("the failure was reported")

func exitStatus(err error) int {
	if own, ok := errors.AsType[statusError](err); ok {
		return own.status
	}
	if err == nil {
		return exitDone
	}
	switch failure := asFailure(err); {
	case isUsageError(err):
		return exitUsage
	case errors.Is(err, fault.MergeConflict), errors.Is(err, fault.HeadMoved), errors.Is(err, fault.RuleViolation):
		return exitConflict
	case len(failure.Conflicts) > 0, len(failure.Violations) > 0: // merge-only's 403, or a run that failed for these
		return exitConflict
	}
	return exitFailed
}

// report prints the error with which cmd ended. Under --json it is the command's answer.
func (a *app) report(cmd *cobra.Command, err error) {
	failure := asFailure(err)
	switch {
	case errors.Is(err, errReported):
	case a.json && a.out.json(failure) == nil && a.out.err == nil:
	case errors.Is(err, fault.RunState): // its conflicts and violations are those of an earlier call
		a.notes.text("", "icefork: "+err.Error())
	case len(failure.Conflicts) > 0:
		a.reportConflicts(cmd, failure)
	case len(failure.Violations) > 0:
		a.reportViolations(failure)
	case isUsageError(err):
		a.notes.text("", fmt.Sprintf("icefork: %s\nSee: %s --help", err, cmd.CommandPath()))
	default:
		a.notes.text("", "icefork: "+err.Error())
	}
}

// asFailure gives the API's error shape to errors that did not come from the server, too.
func asFailure(err error) *spec.Failure {
	failure := spec.Failure{Detail: spec.ErrorDetail{Type: fault.Internal, Code: http.StatusInternalServerError}}
	if refusal, ok := errors.AsType[*spec.Failure](err); ok {
		failure = *refusal
	} else if isUsageError(err) || errors.Is(err, fault.BadRequest) {
		failure.Detail = spec.ErrorDetail{Type: fault.BadRequest, Code: http.StatusBadRequest}
	} else if errors.Is(err, fault.Unavailable) || errors.Is(err, context.Canceled) {
		failure.Detail = spec.ErrorDetail{Type: fault.Unavailable, Code: http.StatusServiceUnavailable}
	}
	failure.Detail.Message = err.Error()
	return &failure
}

func conflictRows(conflicts []spec.Conflict) [][]string {
	var rows [][]string
	for _, conflict := range conflicts {
		rows = append(rows, []string{dottedName(conflict.Identifier), conflict.Message})
		if n := len(conflict.Partitions); n > 1 || n == 1 && !strings.Contains(conflict.Message, conflict.Partitions[0]) {
			rows = append(rows, []string{"", "partitions: " + someOf(conflict.Partitions, n)})
		}
	}
	return rows
}

func (a *app) reportConflicts(cmd *cobra.Command, failure *spec.Failure) {
	a.notes.line("%s", failure.Detail.Message)
	a.notes.blank()
	a.notes.table("  ", conflictRows(failure.Conflicts))
	a.notes.blank()

	hint := "--take " + suggestTake(cmd, failure.Conflicts[0])
	if cmd.Flags().Lookup("take") == nil {
		hint = "icefork merge " + hint
	}
	a.notes.line("Nothing was changed. Keep one side with %s, or redo the work on a new branch.", hint)
}

// suggestTake offers the least that settles a conflict, since taking a side discards the other's rows.
func suggestTake(cmd *cobra.Command, conflict spec.Conflict) string {
	name := dottedName(conflict.Identifier)
	if cmd.Flags().Changed("granularity") && len(conflict.Partitions) > 0 {
		name += "[" + conflict.Partitions[0] + "]"
	}
	return engines.ShellQuote(name + "=" + spec.TakeSource)
}
