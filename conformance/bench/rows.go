//go:build conformance

package main

// row is what can be asked for by name. It records one finding or several.
type row struct {
	name, about string
	// shared rows use the servers that the row before them left.
	shared  bool
	measure func(*rig) error
}

// rows are in the order in which they run. The peak of memory is read before the large
// lake is made, and the restarts come last, as they empty the caches.
func rows() []row {
	return []row{
		{"append16", "16 writers on different tables of one branch", true, appendTogether},
		{"append1", "one writer's latency", true, appendAlone},
		{"contend", "8 writers on one table", true, contend},
		{"load", "16 readers", true, loadTables},
		{"memory", "resident memory under load", true, memoryUnderLoad},
		{"branch", "create a branch, and merge 10 tables, in a large lake", true, branchAndMerge},
		{"start", "time from start to first answer", true, startUp},
		{"embedded", "16 writers on SQLite and files", false, appendEmbedded},
		{"tables", "growth with the number of tables", false, growTables},
		{"commits", "growth with the number of commits", false, growCommits},
		{"branches", "growth with the number of branches", false, growBranches},
		{"snapshots", "commit to a table with a long history, and load it", false, longTable},
		{"busy-merge", "merge while 16 writers commit to the target", false, mergeWhileBusy},
		{"tpch-mor", "row diff and row merge beside DuckDB, merge-on-read", false, rowsOfLineitem("merge-on-read")},
		{"tpch-cow", "row diff and row merge beside DuckDB, copy-on-write", false, rowsOfLineitem("copy-on-write")},
	}
}
