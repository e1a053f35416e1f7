package conflict

import (
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// TableChoice says how the source's changes to a table go on top of the target's snapshots.
type TableChoice struct {
	// Outcome lacks only its entry.
	Outcome  Merged
	Epochs   entry.Epochs
	Strategy Strategy
}

// IsSourceAlone reports whether the table is to have exactly the source's rows. Such a table never conflicts.
func (c TableCase) IsSourceAlone() bool { return !c.TargetChanged && c.Take == nil }

// HasComparableRows reports whether the table can be merged by row. The rows of a table that was replaced, or emptied
// for a schema-only branch, are no changes to the base's.
func (c TableCase) HasComparableRows() bool {
	isWritten := func(side *entry.Entry) bool {
		return side.Definition == c.Base.Definition && side.SchemaOnly == c.Base.SchemaOnly
	}
	return c.Take == nil && isWritten(c.Source) && isWritten(c.Target)
}

// ChooseTable decides, from the entries alone, how to combine a table that the source changed.
func ChooseTable(c TableCase, strategy Strategy) TableChoice {
	if c.IsSourceAlone() {
		return TableChoice{
			Epochs: c.Source.Epochs, Strategy: Strategy{ByPartition: true, ByRow: true, UnionAppends: true, Unchecked: true},
		}
	}
	choice := TableChoice{Strategy: strategy, Outcome: Merged{Resolution: spec.ResolvedByPartition, ByHand: c.Take != nil}}
	if c.TakeRows != "" {
		choice.Strategy = Strategy{ByPartition: true, ByRow: true, UnionAppends: true}
	}
	choice.Strategy.ByPartition = choice.Strategy.ByPartition || c.Take != nil
	choice.Strategy.ByRow = choice.Strategy.ByRow && c.HasComparableRows()
	kind := changeKind(c)
	choice.Epochs = c.Target.Epochs.After(kind)
	if kind == entry.NewRevision && strategy.UnionAppends {
		choice.Outcome.Resolution = spec.ResolvedByUnion
	}
	return choice
}

// changeKind returns how deep a merge changes the target's table.
func changeKind(c TableCase) entry.ChangeKind {
	switch {
	case c.Source.Definition != c.Base.Definition:
		return entry.NewDefinition
	case c.Picking || c.Take != nil || c.Source.Lineage != c.Base.Lineage:
		return entry.NewLineage
	case c.Source.RowEpoch != c.Base.RowEpoch || c.Target.RowEpoch != c.Base.RowEpoch:
		return entry.NewRowEpoch
	}
	return entry.NewRevision
}
