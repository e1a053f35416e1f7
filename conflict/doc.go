// Package conflict decides what merges, how, and why not. It does no I/O: package merge reads what it asks for.
//
//	merge.go     names and entries: Merge
//	table.go     what to do with one table: ChooseTable
//	metadata.go  a table's schemas, properties and refs: MergeMetadata
//	files.go     a table's files: PlanFiles
//	rows.go      a table's rows: ChooseRow, MergeCells and MergeCounts
//
// A conflict is a *Cause, whose reason is one of the constants in spec/merge.go. What cannot be proved right is a
// conflict.
package conflict
