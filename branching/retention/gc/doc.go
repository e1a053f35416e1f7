// Package gc deletes the files and tree nodes that no kept commit refers to. It is the only code that deletes a table's
// files. What is kept is decided by package reach.
//
// Start with collection.go, which states why a job is safe. owner.go and home.go stop a copy of the database from
// deleting the original's files. The adopt files hand the folders of imported tables to GC.
package gc
