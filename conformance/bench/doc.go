//go:build conformance

// Command bench measures the built binary over HTTP, beside the
// floor: the same durable writes with no catalog between, and for rows beside DuckDB. It knows no internals.
// docs/performance.md gives the method.
package main
