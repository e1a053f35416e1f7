package conflict

import (
	"maps"
	"time"

	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// Mode is what kind of merge is being made.
type Mode int

const (
	// Merging keeps the history of the target's tables.
	Merging Mode = iota
	// FastForwarding keeps the history of the source's tables instead.
	FastForwarding
	// Picking is revert and cherry-pick, which take tables whole or not at all.
	Picking
)

// TableAction is what becomes of a table that the source changed.
type TableAction int

const (
	// KeepTarget leaves the table as the target has it.
	KeepTarget TableAction = iota
	// TakeSource takes the source's table whole.
	TakeSource
	// TakeSourceWithCheckpoints takes the source's table, and adds the checkpoints of the target's streaming writers.
	TakeSourceWithCheckpoints
	// CombineOntoTarget puts the source's changes on top of the target's snapshots.
	CombineOntoTarget
	// CombineOntoSource puts the target's changes on top of the source's snapshots.
	CombineOntoSource
)

// TableChoice is an action, with what carrying it out needs.
type TableChoice struct {
	Action TableAction
	// Outcome lacks only its entry.
	Outcome Merged
	// Epochs and Strategy are those of a table that is combined.
	Epochs   entry.Epochs
	Strategy Strategy
	// OrTakeSource is set if a table that cannot be combined is taken whole, since only the source changed it.
	OrTakeSource bool
}

func (c TableCase) isSourceAlone() bool { return !c.TargetChanged && c.Take == nil }

// IsRewound reports whether only the source changed the table, and set it to another state.
func (c TableCase) IsRewound(mode Mode) bool {
	return c.isSourceAlone() && c.Source.Lineage != c.Base.Lineage && mode != FastForwarding
}

// Swapped returns the case with source and target exchanged.
func (c TableCase) Swapped() TableCase {
	c.Source, c.Target, c.Take = c.Target, c.Source, maps.Clone(c.Take)
	other := map[string]string{spec.TakeSource: spec.TakeTarget, spec.TakeTarget: spec.TakeSource}
	c.TargetChanged, c.TakeRows = true, other[c.TakeRows]
	for partition, side := range c.Take {
		c.Take[partition] = other[side]
	}
	return c
}

// HasComparableRows reports whether the table can be merged by row. The rows of a table that was replaced, or emptied
// for a schema-only branch, are no changes to the base's.
func (c TableCase) HasComparableRows() bool {
	isWritten := func(side *entry.Entry) bool {
		return side.Definition == c.Base.Definition && side.SchemaOnly == c.Base.SchemaOnly
	}
	return c.Take == nil && isWritten(c.Source) && isWritten(c.Target)
}

// ChooseTable decides, from the metadata alone, what to do with a table that the source changed.
func ChooseTable(c TableCase, v Versions, mode Mode, strategy Strategy) TableChoice {
	if c.isSourceAlone() {
		return chooseForSourceAlone(c, v, mode, strategy.ByRow && c.HasComparableRows())
	}
	choice := TableChoice{
		Action: CombineOntoTarget, Strategy: strategy,
		Outcome: Merged{Resolution: spec.ResolvedByPartition, ByHand: c.Take != nil},
	}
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
	// Building on the source keeps the target's history too, if the target added no snapshot to it. But the target's
	// columns must keep their ids.
	keepsTargetHistory := v.Target.SameSnapshot(v.Base) && v.Source.HasHistoryOf(v.Target) &&
		c.Target.Lineage == c.Base.Lineage && !v.mustMergeColumns()
	if mode == FastForwarding || keepsTargetHistory {
		choice.Action = CombineOntoSource
	}
	return choice
}

// changeKind returns how deep a merge changes the target's table.
func changeKind(c TableCase) entry.ChangeKind {
	switch {
	case c.Source.Definition != c.Base.Definition:
		return entry.NewDefinition
	case c.Take != nil || c.Source.Lineage != c.Base.Lineage:
		return entry.NewLineage
	case c.Source.RowEpoch != c.Base.RowEpoch || c.Target.RowEpoch != c.Base.RowEpoch:
		return entry.NewRowEpoch
	}
	return entry.NewRevision
}

// chooseForSourceAlone gives the target the source's rows. It keeps the target's history, in which streaming writers
// look for their checkpoints, unless the source was set to another state.
func chooseForSourceAlone(c TableCase, v Versions, mode Mode, byRow bool) TableChoice {
	keepsCheckpoints := len(v.Target.MarksMissingFrom(v.Source, nil, time.Time{})) == 0
	// A resolution or a merge of cells changes the lineage too, but is no wish to go back.
	wentBack := c.IsRewound(mode) && (c.Source.Definition != c.Base.Definition || !v.Source.Unshared(v.Target).HasMerges())
	switch {
	case entry.Unchanged(c.Base, c.Source) && (!v.Source.SameSnapshot(v.Target) || !keepsCheckpoints):
		return TableChoice{Action: KeepTarget}
	case keepsCheckpoints && (wentBack || v.Source.DescendsFrom(v.Target)):
		return TableChoice{Action: TakeSource}
	case wentBack:
		return TableChoice{
			Action: TakeSource, Outcome: Merged{HistoryReplaced: "it was set to a state that lacks the checkpoint"},
		}
	case mode == FastForwarding:
		return TableChoice{Action: TakeSourceWithCheckpoints, Epochs: c.Source.Epochs}
	}
	return TableChoice{
		Action: CombineOntoTarget, Epochs: c.Source.Epochs, OrTakeSource: true,
		Strategy: Strategy{ByPartition: true, ByRow: byRow, UnionAppends: true, Unchecked: true},
	}
}
