// Package merge carries out merges, fast-forwards and undos. It reads what a decision needs, asks package conflict
// to decide, and writes the result into a draft.
//
// A merge goes through merge.go (the request), base.go (the merge base), merger.go (names and entries) and table.go
// (a table that the source changed). The table's change is planned in combine.go, or for a table that is to be the
// source's in copy.go, and publish.go makes snapshots of it. Rows are read in rows.go for a merge by row, in
// union_check.go, and in appended_rows.go.
package merge
