// Package store keeps a lake in SQLite or PostgreSQL: tree nodes, commits, refs, and the other records of a server.
// Reads go through a Reader (reader.go). Writes go through one queue (queue.go), which runs all waiting writes in one
// transaction (batch.go) and retries it while the database is busy or unreachable.
//
// Only immutable rows are cached, so several servers can share one database. The package does not know what a tree
// holds, or when a write is allowed.
package store
