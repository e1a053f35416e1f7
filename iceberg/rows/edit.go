package rows

// Edit is rows to take out of a table, and rows to put in. Every location was read with the columns of the table's
// current schema, in their order.
type Edit struct {
	// Remove holds live rows of the table. RemovedElsewhere holds those that the rest of the snapshot takes out.
	// Between them they have the rows that Add replaces.
	Remove, RemovedElsewhere []Location
	Add                      []NewRow
	// MayReuseFiles is set if the files of the added rows give their columns the ids that the table gives them.
	MayReuseFiles bool
	// SharedRowIDs is the first row id that the versions may have given to different rows.
	SharedRowIDs int64
}

// NewRow is a row from another version of the table.
type NewRow struct {
	From Location
	// Replaces is the row of the table that this one updates, if any. The new row keeps its row id.
	Replaces Location
	// Keeps lists the columns, by index, whose values come from Replaces.
	Keeps []int
}
