// Package robustness records what clients of three replicas see while processes die and
// connections break, and checks that record. It knows the servers only from outside:
// see docs/robustness.md.
package robustness
