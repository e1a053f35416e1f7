// Package laketest is the lake of every test: a real database from storetest, a real warehouse, a simulated engine,
// and a clock that the test can move.
//
// A helper fails the test on any error, unless its name starts with Try. Those return the error, and may be called
// from any goroutine. Tables and namespaces go by dotted names, and a helper that takes no table means Orders.
package laketest
