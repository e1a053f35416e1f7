// Package rules validates a branch's rules, and checks a table against its contract using metadata and file statistics.
// Whatever the statistics cannot prove counts as a violation. The package does no I/O: the write path passes in what it
// needs.
package rules
