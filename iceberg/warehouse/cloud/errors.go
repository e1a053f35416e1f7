package cloud

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// errorKind classifies a failed request, whichever cloud it went to.
type errorKind int

const (
	otherError errorKind = iota
	transient
	noObject
	noBucket
	refused
)

// These errors are permanent.
var (
	// errUndated keeps GC from mistaking a new file for an old file.
	errUndated  = warehouse.CloudError{Explanation: "the storage listed a file without its date"}
	errNoLength = warehouse.CloudError{Explanation: "the storage did not say how long the file is"}
	errGzipped  = warehouse.CloudError{Explanation: "it is stored with Content-Encoding: gzip; store it without"}
)

// kindOfStatus classifies an error response by its HTTP status alone.
func kindOfStatus(status int) errorKind {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return refused
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return transient
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return otherError
	}
	if status >= http.StatusInternalServerError {
		return transient
	}
	return otherError
}

// kindWithoutStatus classifies a request that got no full response. Connections break in too many ways to list.
func kindWithoutStatus(err error) errorKind {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return otherError
	}
	return transient
}

// explain turns an SDK's error into a warehouse.CloudError. It returns this package's errors unchanged.
func (b bucket) explain(err error) error {
	if _, own := errors.AsType[warehouse.CloudError](err); own || err == nil || errors.Is(err, fault.BadRequest) {
		return err
	}
	kind, message := b.classify(err)
	switch kind {
	case noBucket:
		message = "the bucket does not exist; create it, or correct its name"
	case refused:
		message = fmt.Sprintf("the storage refused the server's credentials (%s); check them and their permissions", message)
	}
	return warehouse.CloudError{Explanation: message, Cause: err, Transient: kind == transient}
}
