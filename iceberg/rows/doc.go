// Package rows finds the rows in which versions of a table differ, and carries out the edit of a merge. Package
// datafile reads and writes the files. It knows nothing of branches, and decides nothing about merges.
//
//	Reader.Delta       hashes the rows of the files that differ, and cancels those that were only rewritten
//	Reader.Summarize   reads the remaining rows, to pair them by key; ValuesAt reads those that are shown
//	Comparison         indexes one side's delta by key, and finds those keys in other versions
//	Reader.Write       reuses the files that it can, writes the other new rows, and removes rows
//	Comparison.Extract moves some rows to files of their own
//	Counter            counts rows after deletes, from manifests and delete files
//	Reader.Failing, Repeated and Unmatched find the rows that break a contract
package rows
