package conflict

import (
	"maps"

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
	c.TargetChanged = true
	for partition, side := range c.Take {
		c.Take[partition] = map[string]string{spec.TakeSource: spec.TakeTarget, spec.TakeTarget: spec.TakeSource}[side]
	}
	return c
}

// ChooseTable decides, from the metadata alone, what to do with a table that the source changed.
func ChooseTable(c TableCase, v Versions, mode Mode, strategy Strategy) TableChoice {
	if c.isSourceAlone() {
		return chooseForSourceAlone(c, v, mode)
	}
	choice := TableChoice{
		Action: CombineOntoTarget, Strategy: strategy,
		Outcome: Merged{Resolution: spec.ResolvedByPartition, ByHand: c.Take != nil},
	}
	choice.Strategy.ByPartition = strategy.ByPartition || c.Take != nil
	kind := changeKind(c)
	choice.Epochs = c.Target.Epochs.After(kind)
	if kind == entry.NewRevision && strategy.UnionAppends {
		choice.Outcome.Resolution = spec.ResolvedByUnion
	}
	// Building on the source keeps the target's history too, if the target added no snapshot to it.
	keepsTargetHistory := v.Target.SameSnapshot(v.Base) && v.Source.HasHistoryOf(v.Target) &&
		c.Target.Lineage == c.Base.Lineage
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
func chooseForSourceAlone(c TableCase, v Versions, mode Mode) TableChoice {
	keepsCheckpoints, rewound := len(v.Target.CheckpointsMissingFrom(v.Source)) == 0, c.IsRewound(mode)
	switch {
	case entry.Unchanged(c.Base, c.Source) && (!v.Source.SameSnapshot(v.Target) || !keepsCheckpoints):
		return TableChoice{Action: KeepTarget}
	case keepsCheckpoints && (rewound || v.Source.DescendsFrom(v.Target)):
		return TableChoice{Action: TakeSource}
	// Resolving some partitions by hand changes the lineage too, but is no wish to go back.
	case rewound && (c.Source.Definition != c.Base.Definition || !v.Source.Unshared(v.Target).HasMerges()):
		return TableChoice{
			Action: TakeSource, Outcome: Merged{HistoryReplaced: "it was set to a state that lacks the checkpoint"},
		}
	case mode == FastForwarding:
		return TableChoice{Action: TakeSourceWithCheckpoints, Epochs: c.Source.Epochs}
	}
	return TableChoice{
		Action: CombineOntoTarget, Epochs: c.Source.Epochs, OrTakeSource: true,
		Strategy: Strategy{ByPartition: true, UnionAppends: true},
	}
}
