// Package store keeps a lake in SQLite or PostgreSQL: tree nodes, commits, refs,
// and the receipts of requests. Writes go through one queue that shares a
// transaction, and so a sync to disk, among all that wait.
//
// Only immutable things are cached, so several servers can share one database.
// The package knows nothing of what a tree holds or of when a write is allowed.
package store
