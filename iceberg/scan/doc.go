// Package scan plans table scans as the Iceberg REST protocol asks: it finds the
// data files that may hold rows for a filter, with the delete files that apply
// to each, one page at a time. Whenever metadata leaves room for doubt, a file
// is kept.
//
// It holds no state. All that a later page needs travels in a token, which
// names no file. It knows nothing of the lake's branches, or of HTTP.
package scan
