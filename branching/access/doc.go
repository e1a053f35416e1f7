// Package access decides what a principal's grants allow. It does no I/O, and
// does not know how a principal proved who it is.
package access
