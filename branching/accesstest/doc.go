// Package accesstest holds the tests of access rights on whole lakes: the catalog, history, runs and storage together.
package accesstest
