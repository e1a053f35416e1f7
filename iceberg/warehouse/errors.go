package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/icefork/icefork/spec/fault"
)

// CloudError is a failure of object storage, in words for the operator.
type CloudError struct {
	Explanation string
	Cause       error
	// Transient is set if the same request may succeed later.
	Transient bool
}

func (e CloudError) Error() string { return e.Explanation }
func (e CloudError) Unwrap() error { return e.Cause }

// IsPermanent reports whether the storage refused a call, so that a retry cannot succeed until an operator acts.
func IsPermanent(err error) bool {
	if reported, ok := errors.AsType[CloudError](err); ok {
		return !reported.Transient
	}
	return errors.Is(err, fs.ErrPermission)
}

// failed adds the action and the location to err, unless err is nil or fault.BadRequest, which names them already.
// Every failure of the storage itself is fault.Unavailable, since it says nothing about the file or the request.
func failed(action, location string, err error) error {
	if err == nil || errors.Is(err, fault.BadRequest) {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot %s %s: %w", action, quote(location), err)
	}
	return fault.Unavailable.Errorf("cannot %s %s: %w", action, quote(location), err)
}

func failedToWrite(location string, err error) error {
	if impossible, ok := errors.AsType[impossiblePathError](err); ok {
		return fault.BadRequest.Errorf("cannot write %s: %w", quote(location), impossible)
	}
	return failed("write", location, err)
}

// failedToList is failed for a walk. An error of the visitor is not the storage's, and is returned as it is.
func failedToList(location string, err error) error {
	if stopped, ok := errors.AsType[visitorError](err); ok {
		return stopped.error
	}
	return failed("list", location, err)
}

type visitorError struct{ error }

// markVisitorErrors wraps the errors of a visitor, so that they can be told from the storage's errors.
func markVisitorErrors(visit func(Object) error) func(Object) error {
	return func(object Object) error {
		if err := visit(object); err != nil {
			return visitorError{err}
		}
		return nil
	}
}
