package term

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	ExitDone     = 0
	ExitFailed   = 1
	exitUsage    = 2
	ExitConflict = 3
)

type usageError struct{ error }

// UsageErrorf makes an error that ends the program with the status for wrong usage.
func UsageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func isUsageError(err error) bool { return errors.As(err, &usageError{}) }

type statusError struct {
	status int
	error
}

// WithStatus makes err end the program with a status of its own, such as a child process's.
func WithStatus(status int, err error) error { return statusError{status, err} }

func (e statusError) Unwrap() error { return e.error }

// ErrReported is the error of a command that has itself said what went wrong.
var ErrReported = errors.New("the failure was reported")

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

// AsFailure gives the API's error shape to errors that did not come from the server, too.
func AsFailure(err error) *spec.Failure {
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
