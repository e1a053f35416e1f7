package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching/access"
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

	merged, err := t.mergeVersions(c, v)
	isHidden := func(key entry.Key) bool { return !access.Of(ctx).Reads(key.Namespace()) }
	switch {
	case !isAboutTable(err) || !c.TargetChanged:
		return merged, err
	case slices.ContainsFunc(c.Keys, isHidden):
		// The error may name columns or files. A conflict in a hidden table is refused without a word of it.
		return merged, &conflict.Cause{Reason: spec.ReasonBothChanged}
	}
	return merged, fmt.Errorf("%s: %w", c.Name, err)
}

func isAboutTable(err error) bool {
	return errors.Is(err, fault.BadRequest) || errors.Is(err, fault.TooLarge)
}

func (t tableMerger) mergeVersions(c conflict.TableCase, v conflict.Versions) (conflict.Merged, error) {
	strategy, err := t.strategyFor(c, v.Target)
	if err != nil {
		return conflict.Merged{}, err
	}
	if p, found := t.prepared[c.Target.UUID]; found && c.HasComparableRows() {
		return t.takePrepared(p, c, v, strategy)
	}
	if !strategy.Allows(c, v) {
		return conflict.Merged{}, &conflict.Cause{
			Reason: spec.ReasonBothChanged, TryGranularity: t.finerGranularity(c, v, strategy),
		}
	}
	choice := conflict.ChooseTable(c, v, t.mode, strategy)
	merged, err := t.carryOut(choice, c, v)
	cause, isConflict := errors.AsType[*conflict.Cause](err)
	switch {
	case choice.OrTakeSource && choice.Strategy.ByRow && isAboutTable(err):
		return conflict.Merged{Entry: c.Source, HistoryReplaced: "its rows could not be compared with the target's"}, nil
	case isConflict && choice.OrTakeSource:
		reason := cmp.Or(cause.Detail, "its files could not be combined with the target's")
		return conflict.Merged{Entry: c.Source, HistoryReplaced: reason}, nil
	case isConflict && cause.Count == 0 && !choice.Strategy.ByRow:
		cause.TryGranularity = t.finerGranularity(c, v, strategy)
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
) (merged conflict.Merged, err error) {
	var checkpoints []map[string]string
	if t.mode == conflict.FastForwarding {
		checkpoints = v.Target.MarksMissingFrom(v.Source, nil, t.lake.Now())
	}
	merged = choice.Outcome
	switch choice.Action {
	case conflict.KeepTarget:
		merged.Entry = c.Target
	case conflict.TakeSource:
		merged.Entry = c.Source
	case conflict.TakeSourceWithCheckpoints:
		merged.Entry, err = t.write(v.Source.Edit(), c.Source, choice.Epochs, withCheckpoints(nil, checkpoints))
	case conflict.CombineOntoTarget:
		return combiner{tableMerger: t, c: c, v: v, choice: choice}.combine(checkpoints)
	case conflict.CombineOntoSource:
		t.sourceCommits, t.targetCommits = t.targetCommits, t.sourceCommits
		v.Source, v.Target = v.Target, v.Source
		return combiner{tableMerger: t, c: c.Swapped(), v: v, choice: choice}.combine(checkpoints)
	}
	return merged, err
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
