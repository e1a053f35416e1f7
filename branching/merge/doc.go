// Package merge carries out merges, fast-forwards and undos. It reads what a decision needs, asks package conflict
// to decide, and writes the result into a draft.
//
// A merge goes through merge.go (the request), base.go (the merge base), merger.go (names and entries), table.go
// (a table that the source changed), combine.go (its new snapshot) and table_files.go (its manifests). Rows are read
// in union_check.go, and for a merge by row in rows.go.
package merge
