// Package conflict decides merges: given base, source and target, what merges,
// how, and why not. It does no I/O. Where it cannot prove a result right, it
// reports a conflict.
//
// Merge settles names. For a table that needs more, MergeMetadata settles its
// definition, and PlanFiles its rows.
package conflict
