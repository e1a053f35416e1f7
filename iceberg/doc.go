// Package iceberg is the metadata documents of tables, views and functions: parsing them, applying the protocol's
// updates, and encoding them again without loss. It does no I/O, which is package tableio's job, and knows nothing of
// branches.
package iceberg
