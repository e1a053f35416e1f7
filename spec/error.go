package spec

import "github.com/icefork/icefork/spec/fault"

// Failure is the body of every error response. It is also an error, for which errors.Is matches the fault.Kind of its
// type.
type Failure struct {
	Detail     ErrorDetail `json:"error"`
	Conflicts  []Conflict  `json:"conflicts,omitempty"`
	Violations []Violation `json:"violations,omitempty"`
}

// ErrorDetail is Iceberg's error model. Code is the HTTP status.
type ErrorDetail struct {
	Message string     `json:"message"`
	Type    fault.Kind `json:"type"`
	Code    int        `json:"code"`
}

func (f *Failure) Error() string { return f.Detail.Message }
func (f *Failure) Unwrap() error { return f.Detail.Type }
