package branching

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

// tableMerger is conflict.Tables: it reads what the decisions about a table need, and writes their result.
type tableMerger struct {
	ctx context.Context //nolint:containedctx // package conflict has no I/O, and so no context to pass on
	*merger
	sourceTrail, targetTrail *trail
}

func (t tableMerger) Empty(e *entry.Entry) (*entry.Entry, error) {
	return t.files.PutSchemaOnly(t.ctx, e, t.lake.now())
}

func (t tableMerger) Merge(c conflict.TableCase) (conflict.Merged, error) {
	if !t.strategy.Allows(c) {
		return conflict.Merged{}, &conflict.Cause{Reason: spec.ReasonBothChanged}
	}
	ctx, done := t.files.Scope(t.ctx)
	defer done()
	t.ctx = ctx
	v, err := t.versions(c.Sides)
	sourceAlone := !c.TargetChanged && c.Take == nil
	rewound := sourceAlone && c.Source.Lineage != c.Base.Lineage && t.mode != fastForwarding
	if _, damaged := errors.AsType[*conflict.Cause](err); damaged && rewound {
		// A table whose files are damaged is the very one that someone restores.
		return conflict.Merged{Entry: c.Source}, nil
	}
	switch {
	case err != nil:
		return conflict.Merged{}, err
	case sourceAlone:
		return t.mergeSourceAlone(c, v, rewound)
	}
	return t.mergeBoth(c, v)
}

// mergeSourceAlone gives the target the source's rows, and keeps the target's history unless the source was set to another.
func (t tableMerger) mergeSourceAlone(c conflict.TableCase, v conflict.Versions, rewound bool) (conflict.Merged, error) {
	keepsCheckpoints := len(v.Target.CheckpointsMissingFrom(v.Source)) == 0
	switch {
	case entry.Unchanged(c.Base, c.Source) && (!v.Source.SameSnapshot(v.Target) || !keepsCheckpoints):
		return conflict.Merged{Entry: c.Target}, nil
	case v.Source.DescendsFrom(v.Target) && keepsCheckpoints:
		return conflict.Merged{Entry: c.Source}, nil
	case rewound && keepsCheckpoints:
		return conflict.Merged{Entry: c.Source}, nil
	// Settling some partitions by hand draws a lineage too, but is no wish to go back.
	case rewound && (c.Source.Definition != c.Base.Definition || !v.Source.Unshared(v.Target).HasMerges()):
		return conflict.Merged{Entry: c.Source, HistoryReplaced: "it was set to a state that lacks the checkpoint"}, nil
	case t.mode == fastForwarding:
		e, err := t.store(v.Source.Edit(), c.Source, c.Source.Epochs, v.Target.CheckpointsMissingFrom(v.Source), nil)
		return conflict.Merged{Entry: e}, err
	}
	// The target's streams look for their checkpoints in its history, so that must stay.
	e, err := t.combine(c, v, conflict.Strategy{ByPartition: true, UnionAppends: true}, c.Source.Epochs, nil)
	if clash, ok := errors.AsType[*conflict.Cause](err); ok {
		return conflict.Merged{Entry: c.Source, HistoryReplaced: cmp.Or(clash.Detail, "its files could not be combined with the target's")}, nil
	}
	return conflict.Merged{Entry: e}, err
}

func (t tableMerger) versions(s conflict.Sides) (v conflict.Versions, err error) {
	read := func(e *entry.Entry) (table *iceberg.Table) {
		if err == nil {
			table, err = t.files.TableOf(t.ctx, e)
		}
		return table
	}
	v = conflict.Versions{Base: read(s.Base), Source: read(s.Source), Target: read(s.Target)}
	return v, asClash(err)
}

// asClash turns a file that cannot be read into a conflict, which a resolution can get past.
func asClash(err error) error {
	if tableio.IsBadFile(err) {
		return &conflict.Cause{Reason: spec.ReasonBothChanged, Detail: "its files cannot be compared: " + err.Error()}
	}
	return err
}

func (t tableMerger) mergeBoth(c conflict.TableCase, v conflict.Versions) (merged conflict.Merged, err error) {
	merged = conflict.Merged{Resolution: spec.ResolvedByPartition, ByHand: c.Take != nil}
	tokens := c.Target.Epochs
	switch base := c.Base; {
	case c.Source.Definition != base.Definition:
		tokens = tokens.After(entry.NewDefinition)
	case merged.ByHand || c.Source.Lineage != base.Lineage:
		tokens = tokens.After(entry.NewLineage)
	case c.Source.RowEpoch != base.RowEpoch || c.Target.RowEpoch != base.RowEpoch:
		tokens = tokens.After(entry.NewRowEpoch)
	default:
		if tokens = tokens.After(entry.NewRevision); t.strategy.UnionAppends {
			merged.Resolution = spec.ResolvedByUnion
		}
	}
	strategy := t.strategy
	strategy.ByPartition = strategy.ByPartition || merged.ByHand

	var checkpoints []map[string]string
	if t.mode == fastForwarding {
		checkpoints = v.Target.CheckpointsMissingFrom(v.Source)
	}
	// Building on the source keeps the target's history too, if the target added no snapshot to it.
	if t.mode == fastForwarding || v.Target.SameSnapshot(v.Base) && v.Source.HasHistoryOf(v.Target) && c.Target.Lineage == c.Base.Lineage {
		c, v = swapSides(c), conflict.Versions{Base: v.Base, Source: v.Target, Target: v.Source}
		t.sourceTrail, t.targetTrail = t.targetTrail, t.sourceTrail
	}
	merged.Entry, err = t.combine(c, v, strategy, tokens, checkpoints)
	return merged, err
}

func swapSides(c conflict.TableCase) conflict.TableCase {
	c.Source, c.Target, c.Take = c.Target, c.Source, maps.Clone(c.Take)
	c.TargetChanged = true
	for partition, side := range c.Take {
		c.Take[partition] = map[string]string{spec.TakeSource: spec.TakeTarget, spec.TakeTarget: spec.TakeSource}[side]
	}
	return c
}

// combine puts the source's changes on top of the target's snapshots.
func (t tableMerger) combine(c conflict.TableCase, v conflict.Versions, strategy conflict.Strategy, tokens entry.Epochs, checkpoints []map[string]string) (*entry.Entry, error) {
	edit, err := conflict.MergeMetadata(v, c.TargetChanged)
	if err != nil {
		return nil, err
	}
	var change *manifest.Change
	if !v.Source.SameSnapshot(v.Base) || c.Source.Lineage != c.Base.Lineage || c.Take != nil {
		planned, err := t.planFiles(c, v, edit.FormatVersion, strategy)
		if err != nil {
			return nil, err
		}
		// A merge that left some of the source's changes out must not claim to hold them.
		if current := v.Source.Current(); current != nil && c.Take == nil {
			planned.Summary = map[string]string{iceberg.MergedSnapshotKey: strconv.FormatInt(current.ID, 10)}
		}
		if len(planned.Add)+len(planned.Remove) > 0 {
			change = &planned
		}
	}
	e, err := t.store(edit, c.Target, tokens, checkpoints, change)
	if err == nil {
		e.SchemaOnly = c.Source.SchemaOnly || c.Target.SchemaOnly
	}
	return e, err
}

// store finishes an edit of the table at old. A snapshot holds one writer's
// checkpoint, so those before the last get empty appends of their own.
func (t tableMerger) store(edit *iceberg.TableEdit, old *entry.Entry, tokens entry.Epochs, checkpoints []map[string]string, change *manifest.Change) (*entry.Entry, error) {
	var changes []manifest.Change
	for _, keys := range checkpoints {
		changes = append(changes, manifest.Change{Operation: iceberg.OperationAppend, Summary: keys})
	}
	if change != nil {
		if last := len(changes) - 1; last >= 0 {
			maps.Copy(changes[last].Summary, change.Summary)
			change.Summary, changes = changes[last].Summary, changes[:last]
		}
		changes = append(changes, *change)
	}
	now := t.lake.now()
	for _, change := range changes {
		if err := t.files.AddSnapshot(t.ctx, edit, change, now); err != nil {
			return nil, asClash(err)
		}
	}
	table, err := edit.Finish(old.MetadataLocation, now)
	if errors.Is(err, fault.BadRequest) {
		return nil, &conflict.Cause{Reason: spec.ReasonSchema, Detail: "the sides' changes do not fit together: " + err.Error()}
	}
	if err != nil {
		return nil, err
	}
	e := new(*old)
	if before, err := t.files.TableOf(t.ctx, old); err != nil || table != before {
		if e, err = t.files.PutVersion(t.ctx, old, table, entry.Housekeeping); err != nil {
			return nil, err
		}
	}
	e.Epochs = tokens
	return e, nil
}
