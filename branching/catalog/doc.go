// Package catalog is Iceberg's view of a lake: namespaces, tables, views and functions at a ref. Each change is one
// commit. The package knows nothing of HTTP, and nothing of merges except the epochs that it keeps for them.
//
// Error messages that begin with a capital letter are the messages that Iceberg's Java client expects.
package catalog
