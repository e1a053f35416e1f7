// Package catalog is Iceberg's view of a lake: namespaces, tables, views and
// functions at a ref. Each change is one commit. It knows nothing of HTTP, nor
// of merges beyond the tokens that it keeps for them.
//
// Error texts that begin with a capital are those that Iceberg's Java client expects.
package catalog
