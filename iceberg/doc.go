// Package iceberg is the table format: metadata documents that lose nothing,
// with their requirements and updates, and the manifests behind them. It
// compares and combines snapshots, and knows nothing of the lake's branches.
package iceberg
