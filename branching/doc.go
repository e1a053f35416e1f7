// Package branching is the lake: its branches and tags, and the one path by which a branch changes.
//
// Every change to a branch is a call of Write, in write.go, which prepares a Draft, takes the locks, commits, and
// retries. Merges are in package merge, the log and diffs in package query. This package knows nothing of HTTP.
package branching
