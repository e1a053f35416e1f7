// Package client is the Go client of Icefork's branch API. It knows the wire
// types in package spec, and nothing of how the server works.
//
// When the server refuses a call, the error is a [*spec.Failure], which errors.Is
// matches with its fault.Kind. When no Icefork server answers, it matches
// fault.Unavailable. Lists are iterators that fetch a page only when it is needed.
package client
