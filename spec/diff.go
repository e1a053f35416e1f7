package spec

// What happened to an entry.
const (
	ChangeAdded   = "added"
	ChangeChanged = "changed"
	ChangeDeleted = "deleted"
	ChangeRenamed = "renamed"
)

// What can happen to a column, besides being added or renamed.
const (
	ColumnDropped      = "dropped"
	ColumnRetyped      = "retyped"
	ColumnMadeRequired = "made-required"
	ColumnMadeOptional = "made-optional"
)

// The parts of a table's definition, besides its columns and properties.
const (
	PartKey = "key"
	// PartColumnDetails is the order, comments and defaults of the columns.
	PartColumnDetails = "column-details"
	PartPartitioning  = "partitioning"
	PartSortOrder     = "sort-order"
	PartFormatVersion = "format-version"
	PartLocation      = "location"
	PartTableRef      = "table-ref"
)

// DiffQuery names the two states to compare.
type DiffQuery struct {
	From, To string
	// MergeBase compares To with the merge base of From and To.
	MergeBase bool
}

// Diff is one page of the changes that lead from one commit to another.
type Diff struct {
	From string `json:"from"`
	To   string `json:"to"`
	// MergeBases is set if From is only the first of several.
	MergeBases    []string `json:"merge-bases,omitempty"`
	Changes       []Change `json:"changes"`
	NextPageToken string   `json:"next-page-token,omitempty"`
}

// Change is what happened to one entry.
type Change struct {
	Kind        Kind        `json:"kind"`
	Identifier  Identifier  `json:"identifier"`
	Change      string      `json:"change"`
	RenamedFrom *Identifier `json:"renamed-from,omitempty"`
	// Resolution says how a merge resolved an entry that changed on both sides.
	Resolution string `json:"resolution,omitempty"`
	// Properties lists the keys that were set, changed or removed. Only a diff fills it in.
	Properties []string `json:"properties,omitempty"`
	// Details describes a change to a table. Only a diff fills it in.
	Details *TableDetails `json:"details,omitempty"`
}

// TableDetails summarizes a change to a table, for a reviewer.
type TableDetails struct {
	// Replaced is set for another table under the same name, and for CREATE OR REPLACE.
	Replaced bool `json:"replaced,omitempty"`
	// Emptied is set if the table lost its rows to a schema-only branch.
	Emptied bool `json:"emptied,omitempty"`
	// Operations counts the new snapshots by Iceberg operation.
	Operations map[string]int `json:"operations,omitempty"`
	Added      FileTotals     `json:"added"`
	Removed    FileTotals     `json:"removed"`
	// Partitions names the first hundred of the PartitionCount partitions whose files differ.
	Partitions     []string           `json:"partitions,omitempty"`
	PartitionCount int                `json:"partition-count"`
	Columns        []ColumnChange     `json:"columns,omitempty"`
	Definition     []DefinitionChange `json:"definition,omitempty"`
	// Unreadable is the error, if the files could not be counted.
	Unreadable string `json:"unreadable,omitempty"`
}

// FileTotals sums a set of files. Bytes covers data and delete files.
type FileTotals struct {
	// Rows counts the rows that came or left, with their files or by deletes. A row that was rewritten did both.
	Rows int64 `json:"rows"`
	// RowsAtMost is set if equality deletes make Rows an upper bound.
	RowsAtMost  bool  `json:"rows-at-most,omitempty"`
	Files       int64 `json:"files"`
	Bytes       int64 `json:"bytes"`
	DeleteFiles int64 `json:"delete-files,omitempty"`
	// DeleteRows counts the records of the delete files.
	DeleteRows int64 `json:"delete-rows,omitempty"`
}

// ColumnChange is one difference between two schemas. From and To hold names
// for a rename and types otherwise.
type ColumnChange struct {
	Name   string `json:"name"`
	Change string `json:"change"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// DefinitionChange is a difference in one part of a table's definition. From and To are empty for none.
type DefinitionChange struct {
	Part string `json:"part"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}
