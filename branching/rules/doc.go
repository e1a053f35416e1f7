// Package rules validates a branch's rules, and decides what a contract asks of a table: what its schema breaks, which
// files their statistics clear, and which values pass. It does no I/O: the write path reads the rows that are left.
package rules
