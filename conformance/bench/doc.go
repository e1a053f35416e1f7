//go:build conformance

// Command bench measures the built binary over HTTP, beside the
// floor: the same durable writes with no catalog between. It knows no internals.
// docs/performance.md gives the method.
package main
