// Package importer has the command import. It reads a source through package importsource, checks every entry with a
// dry run, and then imports all entries in one run. It never reads a table's files.
package importer
