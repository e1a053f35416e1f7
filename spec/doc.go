// Package spec is the contract of the branch API: its OpenAPI document and its wire types. It knows nothing of the rest
// of Icefork.
package spec
