package cloud

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// trouble is what a failed request means, whichever cloud it went to.
type trouble int

const (
	otherTrouble trouble = iota
	transient
	noObject
	noBucket
	refused
)

// These answers would be the same on a retry.
var (
	// errUndated keeps GC from taking a young file for an old one.
	errUndated  = warehouse.CloudError{Explanation: "the storage listed a file without its date"}
	errNoLength = warehouse.CloudError{Explanation: "the storage did not say how long the file is"}
	errGzipped  = warehouse.CloudError{Explanation: "it is stored with Content-Encoding: gzip; store it without"}
)

// troubleOfStatus judges an error response by its HTTP status alone.
func troubleOfStatus(status int) trouble {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return refused
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return transient
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return otherTrouble
	}
	if status >= http.StatusInternalServerError {
		return transient
	}
	return otherTrouble
}

// troubleWithoutStatus judges a request that got no whole response. Connections break in too many ways to list.
func troubleWithoutStatus(err error) trouble {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return otherTrouble
	}
	return transient
}

// explain turns an SDK's error into a warehouse.CloudError. The package's own errors need no explaining.
func (b bucket) explain(err error) error {
	if _, own := errors.AsType[warehouse.CloudError](err); own || err == nil || errors.Is(err, fault.BadRequest) {
		return err
	}
	trouble, words := b.diagnose(err)
	switch trouble {
	case noBucket:
		words = "the bucket does not exist; create it, or correct its name"
	case refused:
		words = fmt.Sprintf("the storage refused the server's credentials (%s); check them and their permissions", words)
	}
	return warehouse.CloudError{Explanation: words, Cause: err, Transient: trouble == transient}
}
