// Package spec is the contract of the branch API: its OpenAPI document and the
// types that travel on the wire. It knows nothing of the rest of Icefork.
package spec
