// Package term reads flags and arguments, prints answers and errors, and chooses the exit status. It never calls a
// server.
package term
