package merge

import (
	"errors"
	"maps"
	"strconv"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
)

// combiner puts the source's changes to one table on top of the target's snapshots. With conflict.CombineOntoSource,
// its source and target are the merge's target and source.
type combiner struct {
	tableMerger
	c      conflict.TableCase
	v      conflict.Versions
	choice conflict.TableChoice
	// files is nil if the source changed only metadata.
	files *conflict.Files
}

func (k combiner) combine(checkpoints []map[string]string) (conflict.Merged, error) {
	edit, err := conflict.MergeMetadata(k.v, k.c.TargetChanged, k.choice.Strategy.ByRow)
	if err != nil {
		return conflict.Merged{}, err
	}
	change, byRow, err := k.planSnapshot(&edit.Table)
	if err != nil {
		return conflict.Merged{}, err
	}
	merged := k.choice.Outcome
	merged.Entry, err = k.write(edit, k.c.Target, k.choice.Epochs, withCheckpoints(change, checkpoints))
	if err != nil {
		return merged, err
	}
	merged.Entry.SchemaOnly = k.c.Source.SchemaOnly || k.c.Target.SchemaOnly
	if change != nil && !byRow {
		merged.Warnings, err = k.checkUnion(&edit.Table, change)
	}
	return merged, err
}

// planSnapshot returns the snapshot that gives the merged table the source's rows, or nil if none is needed.
func (k *combiner) planSnapshot(merged *iceberg.Table) (_ *manifest.Change, byRow bool, err error) {
	c, v := k.c, k.v
	if v.Source.SameSnapshot(v.Base) && c.Source.Lineage == c.Base.Lineage && c.Take == nil {
		return nil, false, nil
	}
	if k.files, err = k.readFiles(c, v, merged); err != nil {
		return nil, false, asConflict(err)
	}
	change, err := k.planFiles(k.files, c, v, k.choice.Strategy)
	if _, isConflict := errors.AsType[*conflict.Cause](err); err == nil || isConflict {
		byRow = k.needsRows(!isConflict)
	}
	if byRow {
		change, err = k.mergeRows(merged)
	}
	// A merge by row leaves a snapshot in any case, which tells later merges that the table was not set back.
	if err != nil || len(change.Add)+len(change.Remove) == 0 && !byRow {
		return nil, false, err
	}
	// A merge that left some of the source's changes out must not say that it holds them.
	if current := v.Source.Current(); current != nil && !k.choice.Outcome.ByHand {
		change.Summary = map[string]string{iceberg.MergedSnapshotKey: strconv.FormatInt(current.ID, 10)}
	}
	return &change, byRow, nil
}

func (k combiner) needsRows(filesMerge bool) bool {
	if !k.c.TargetChanged {
		return k.choice.Strategy.ByRow && (!filesMerge || k.files.Renumbered)
	}
	return k.c.HasComparableRows() && k.choice.Strategy.NeedsRows(k.files, filesMerge)
}

// withCheckpoints returns the snapshots that hold a change, which may be nil, and the checkpoints of streaming
// writers. A snapshot holds one writer's checkpoint, so all but the last get empty appends of their own.
func withCheckpoints(change *manifest.Change, checkpoints []map[string]string) (changes []manifest.Change) {
	for _, keys := range checkpoints {
		changes = append(changes, manifest.Change{Operation: iceberg.OperationAppend, Summary: keys})
	}
	if change == nil {
		return changes
	}
	if last := len(changes) - 1; last >= 0 {
		maps.Copy(changes[last].Summary, change.Summary)
		change.Summary, changes = changes[last].Summary, changes[:last]
	}
	return append(changes, *change)
}
