// Package entry is what the catalog records for each name, with the stored form
// of both. Entries hold enough to decide most merges without opening a file.
// The package knows nothing of commits or branches, and does no I/O.
package entry
