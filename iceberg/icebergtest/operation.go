package icebergtest

import (
	"cmp"

	"github.com/icefork/icefork/iceberg"
)

// Operation is one commit's work. Its methods return a variant of it.
type Operation struct {
	// alter returns updates of the metadata; write makes a snapshot after them.
	alter func(*iceberg.Table) []object
	write func(*change)

	label             string
	summary           map[string]string
	branch            string
	plannedAt         *iceberg.Table
	rowsPerFile       int
	startsAnew        bool
	mergesManifests   bool
	hidesRemovals     bool
	omitsStatistics   bool
	takesNewSequence  bool
	keepsStaleDeletes bool
}

func (op Operation) branchName() string { return cmp.Or(op.branch, iceberg.CurrentRef) }

// Mislabelled gives the snapshot another operation, and a summary that admits to no removal and no delete file.
func (op Operation) Mislabelled(operation string) Operation {
	op.label, op.hidesRemovals = operation, true
	return op
}

// WithSummary adds keys to the snapshot's summary.
func (op Operation) WithSummary(summary map[string]string) Operation {
	op.summary = summary
	return op
}

// OnBranch commits to a table-level branch, which starts at the current snapshot.
func (op Operation) OnBranch(name string) Operation {
	op.branch = name
	return op
}

// PlannedAt reads an older version of the table, as a job does that others overtook.
func (op Operation) PlannedAt(table *iceberg.Table) Operation {
	op.plannedAt = table
	return op
}

// RowsPerFile limits new data files, of which there is otherwise one for each partition.
func (op Operation) RowsPerFile(n int) Operation {
	op.rowsPerFile = n
	return op
}

// MergingManifests leaves one manifest for each spec and content.
func (op Operation) MergingManifests() Operation {
	op.mergesManifests = true
	return op
}

// WithoutStatistics writes files that have no column statistics.
func (op Operation) WithoutStatistics() Operation {
	op.omitsStatistics = true
	return op
}

// WithNewSequence makes a compaction give its files the new snapshot's sequence number, as Trino's does.
func (op Operation) WithNewSequence() Operation {
	op.takesNewSequence = true
	return op
}

// KeepingStaleDeletes makes a compaction leave the delete files that no longer apply to anything.
func (op Operation) KeepingStaleDeletes() Operation {
	op.keepsStaleDeletes = true
	return op
}
