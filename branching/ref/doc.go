// Package ref is the syntax of the names that point into a lake's history:
//
//	ref = (name | name "@" hash | "@" hash) { "^" count | "*" time }
//
// It parses and prints them. It does not know which branches or commits exist.
package ref
