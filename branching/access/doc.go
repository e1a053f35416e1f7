// Package access decides what a caller may do. It does no I/O, and does not know how a principal proved who it is.
//
// Rights travel in the context, and the lake refuses a context that has none. A request gets the rights of its
// principal from With, or all rights from AsOpenMode. Background work gets all rights from AsServer.
package access
