// Package branching is the lake: branches and tags, commits, and merges.
//
// Every change to a branch goes through Write. The package gathers what a merge
// needs and carries out its result, but leaves the decisions to package
// conflict. It knows nothing of HTTP.
package branching
