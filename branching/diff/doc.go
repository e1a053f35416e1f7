// Package diff says what changed between two states of the lake, as a person thinks of it: renames, each table's
// files and columns, and the warnings that a change deserves. It writes nothing.
package diff
