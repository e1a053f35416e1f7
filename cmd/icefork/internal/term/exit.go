package term

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// The exit statuses of the program.
const (
	ExitDone     = 0
	ExitFailed   = 1
	exitUsage    = 2
	ExitConflict = 3
)

type usageError struct{ error }

// UsageErrorf returns an error that ends the program with the status for wrong usage.
func UsageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func isUsageError(err error) bool { return errors.As(err, &usageError{}) }

type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// WithStatus makes err end the program with a status of its own, such as a child process's.
func WithStatus(status int, err error) error { return statusError{status, err} }

// ErrReported is returned by a command that has already printed what went wrong.
var ErrReported = errors.New("the failure was reported")

// ExitStatus returns the status with which err ends the program.
func ExitStatus(err error) int {
	if own, ok := errors.AsType[statusError](err); ok {
		return own.status
	}
	if err == nil {
		return ExitDone
	}
	switch failure := AsFailure(err); {
	case isUsageError(err):
		return exitUsage
	case errors.Is(err, fault.MergeConflict), errors.Is(err, fault.HeadMoved), errors.Is(err, fault.RuleViolation):
		return ExitConflict
	case len(failure.Conflicts) > 0, len(failure.Violations) > 0: // merge-only's 403, or a run that failed for these
		return ExitConflict
	}
	return ExitFailed
}

// AsFailure returns any error in the API's shape, whether or not it came from the server.
func AsFailure(err error) *spec.Failure {
	failure := spec.Failure{Detail: spec.ErrorDetail{Type: fault.Internal, Code: http.StatusInternalServerError}}
	fromServer, isFromServer := errors.AsType[*spec.Failure](err)
	switch {
	case isFromServer:
		failure = *fromServer
	case isUsageError(err), errors.Is(err, fault.BadRequest):
		failure.Detail = spec.ErrorDetail{Type: fault.BadRequest, Code: http.StatusBadRequest}
	case errors.Is(err, fault.Unavailable), errors.Is(err, context.Canceled):
		failure.Detail = spec.ErrorDetail{Type: fault.Unavailable, Code: http.StatusServiceUnavailable}
	}
	failure.Detail.Message = err.Error()
	return &failure
}
