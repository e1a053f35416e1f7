package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// tableMerger implements conflict.Tables: it reads what the decisions about a table need, and writes their result.
type tableMerger struct {
	// Package conflict does no I/O, and so has no context to pass on.
	ctx context.Context
	merger
}

func (t tableMerger) Empty(e *entry.Entry) (*entry.Entry, error) {
	return t.batch.PutSchemaOnly(t.ctx, e, t.lake.Now())
}

func (t tableMerger) Merge(c conflict.TableCase) (conflict.Merged, error) {
	if !t.strategy.Allows(c) {
		return conflict.Merged{}, &conflict.Cause{Reason: spec.ReasonBothChanged}
	}
	ctx, done := t.batch.Scope(t.ctx)
	defer done()
	t.ctx = ctx
	v, err := t.readVersions(c.Sides)
	if tableio.IsBadFile(err) && c.IsRewound(t.mode) {
		// A damaged table is exactly what someone restores.
		return conflict.Merged{Entry: c.Source}, nil
	}
	if err != nil {
		return conflict.Merged{}, asConflict(err)
	}

	choice := conflict.ChooseTable(c, v, t.mode, t.strategy)
	merged := choice.Outcome
	merged.Entry, err = t.carryOut(choice, c, v)
	if cause, isConflict := errors.AsType[*conflict.Cause](err); isConflict && choice.OrTakeSource {
		reason := cmp.Or(cause.Detail, "its files could not be combined with the target's")
		return conflict.Merged{Entry: c.Source, HistoryReplaced: reason}, nil
	}
	return merged, err
}

func (t tableMerger) readVersions(s conflict.Sides) (v conflict.Versions, err error) {
	if v.Base, err = t.batch.TableOf(t.ctx, s.Base); err != nil {
		return v, err
	}
	v.Source, v.Target, err = t.batch.TablesOf(t.ctx, s.Source, s.Target)
	return v, err
}

// asConflict turns a bad file into a conflict, which a resolution can get past.
func asConflict(err error) error {
	if tableio.IsBadFile(err) {
		return &conflict.Cause{Reason: spec.ReasonBothChanged, Detail: "its files cannot be compared: " + err.Error()}
	}
	return err
}

func (t tableMerger) carryOut(
	choice conflict.TableChoice, c conflict.TableCase, v conflict.Versions,
) (*entry.Entry, error) {
	var checkpoints []map[string]string
	if t.mode == conflict.FastForwarding {
		checkpoints = v.Target.CheckpointsMissingFrom(v.Source)
	}
	switch choice.Action {
	case conflict.KeepTarget:
		return c.Target, nil
	case conflict.TakeSource:
		return c.Source, nil
	case conflict.TakeSourceWithCheckpoints:
		return t.write(v.Source.Edit(), c.Source, choice.Epochs, withCheckpoints(nil, checkpoints))
	case conflict.CombineOntoSource:
		c, v = c.Swapped(), conflict.Versions{Base: v.Base, Source: v.Target, Target: v.Source}
		t.sourceCommits, t.targetCommits = t.targetCommits, t.sourceCommits
	}

	edit, err := conflict.MergeMetadata(v, c.TargetChanged)
	if err != nil {
		return nil, err
	}
	change, err := t.planSnapshot(c, v, edit.FormatVersion, choice.Strategy)
	if err != nil {
		return nil, err
	}
	e, err := t.write(edit, c.Target, choice.Epochs, withCheckpoints(change, checkpoints))
	if err != nil {
		return nil, err
	}
	e.SchemaOnly = c.Source.SchemaOnly || c.Target.SchemaOnly
	return e, nil
}

// planSnapshot returns the snapshot that puts the source's rows on top of the target's, or nil if none is needed.
func (t tableMerger) planSnapshot(
	c conflict.TableCase, v conflict.Versions, formatVersion int, strategy conflict.Strategy,
) (*manifest.Change, error) {
	if v.Source.SameSnapshot(v.Base) && c.Source.Lineage == c.Base.Lineage && c.Take == nil {
		return nil, nil
	}
	change, err := t.planFiles(c, v, formatVersion, strategy)
	if err != nil || len(change.Add)+len(change.Remove) == 0 {
		return nil, err
	}
	// A merge that left some of the source's changes out must not say that it holds them.
	if current := v.Source.Current(); current != nil && c.Take == nil {
		change.Summary = map[string]string{iceberg.MergedSnapshotKey: strconv.FormatInt(current.ID, 10)}
	}
	return &change, nil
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

// write adds snapshots to an edit of the table at old, and returns the entry of the result.
func (t tableMerger) write(
	edit *iceberg.TableEdit, old *entry.Entry, epochs entry.Epochs, snapshots []manifest.Change,
) (*entry.Entry, error) {
	now := t.lake.Now()
	for _, change := range snapshots {
		if err := t.batch.AddSnapshot(t.ctx, edit, change, now); err != nil {
			return nil, asConflict(err)
		}
	}
	table, err := edit.Finish(old.MetadataLocation, now)
	if errors.Is(err, fault.BadRequest) {
		return nil, &conflict.Cause{
			Reason: spec.ReasonSchema, Detail: "the sides' changes do not fit together: " + err.Error(),
		}
	}
	if err != nil {
		return nil, err
	}
	e := new(*old)
	if before, err := t.batch.TableOf(t.ctx, old); err != nil || table != before {
		if e, err = t.batch.PutVersion(t.ctx, old, table, entry.NoNewEpoch); err != nil {
			return nil, err
		}
	}
	e.Epochs = epochs
	return e, nil
}
