// Package rules checks a branch's rules for mistakes, and judges a table against
// its contract from metadata and file statistics. What those cannot prove is a
// breach. The package does no I/O: the write path gives it what it needs.
package rules
