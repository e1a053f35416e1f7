// Package rows reads the rows of tables from their Parquet files, and finds the rows in which two versions of a table
// differ. It is the only package that imports Arrow. It knows nothing of branches, and decides nothing about merges.
//
// A Delta takes up to three passes, each over fewer row groups. Reader.Delta hashes the rows of the files that differ,
// and cancels the rows that were only rewritten. Reader.Summarize reads the remaining rows, to pair them by key.
// Reader.ValuesAt reads the rows that are to be shown. Where a pass wants few rows of a row group, it leaves an
// excerpt of them for the next.
//
// Reader.Write carries out an Edit. It reuses the files that it can (write_reuse.go), sorts the other new rows into
// partitions (write_additions.go, fan_out.go), and removes rows by rewriting their files or by deletes
// (write_removals.go).
package rows
