// Package backup writes a lake's database to a file, and restores it from one.
// It knows the file's format, and neither SQL nor the tables' meaning.
//
// A file is the line "Icefork backup 1", one zstd stream of records, and the
// SHA-256 of all that. Numbers are varints, and a text is its length and its bytes.
//
//	records = header { table { row } } "E"
//	header  = text, the Header as JSON
//	table   = "T" text count { text }, its name and its columns
//	row     = "R" { value }, one for each column
//	value   = "0" (null) | "f" | "t" | "i" number | "s" text | "b" text (binary)
package backup
