package branching

import (
	"context"
	"errors"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
)

// planFiles goes by the table's snapshots, which is cheap. Where those leave a doubt, it goes by the lake's commits.
func (t tableMerger) planFiles(c conflict.TableCase, v conflict.Versions, formatVersion int, strategy conflict.Strategy) (manifest.Change, error) {
	files, err := t.readFiles(c, v)
	if err != nil {
		return manifest.Change{}, asClash(err)
	}
	files.FormatVersion = formatVersion
	planned, refusal := conflict.PlanFiles(files, strategy, c.Take)
	if refusal == nil && !files.NeedsCommitHistory(planned) {
		return planned, nil
	}
	sourceTraced, err := t.traceSide(&files.Source, t.sourceTrail, c.Source, v.Source, v.Base)
	if err != nil {
		return planned, err
	}
	if sourceTraced {
		files.Fork.Source, files.Fork.Base, files.Fork.Complete = files.Source.Snapshots, nil, true
	}
	var targetTraced bool
	if c.TargetChanged {
		if targetTraced, err = t.traceSide(&files.Target, t.targetTrail, c.Target, v.Target, v.Base); err != nil {
			return planned, err
		}
	}
	if !sourceTraced && !targetTraced {
		return planned, refusal
	}
	return conflict.PlanFiles(files, strategy, c.Take)
}

// traceSide gives a side the steps that the lake's commits show, unless its own are as good or there are none to be had.
func (t tableMerger) traceSide(side *conflict.Side, l *trail, e *entry.Entry, table, base *iceberg.Table) (traced bool, err error) {
	if side.Rewound || table.WrittenDirectlyOn(base) {
		return false, nil
	}
	steps, err := t.trace(l, e, table)
	if errors.Is(err, errUntraceable) {
		return false, nil
	}
	side.Snapshots, side.Complete = steps, true
	return true, err
}

// readFiles reads the manifests in which three versions of a table differ.
func (t tableMerger) readFiles(c conflict.TableCase, v conflict.Versions) (files *conflict.Files, err error) {
	files = &conflict.Files{
		Shared:         v.Source.CommonAncestor(v.Target, v.Base),
		FullStatistics: v.Base.KeepsFullStatistics() && v.Source.KeepsFullStatistics(),
	}
	if files.Source, err = readSide(t.ctx, t.files.Files, c.Base, c.Source, v.Base, v.Source); err != nil {
		return nil, err
	}
	if files.Target, err = readSide(t.ctx, t.files.Files, c.Base, c.Target, v.Base, v.Target); err != nil {
		return nil, err
	}
	if !c.TargetChanged {
		// Its entry vouches that it has the base's rows, even if in other files or by other snapshots.
		files.Target.Snapshots, files.Target.Complete = nil, true
	}
	if files.TargetToSource, err = t.files.DiffForMerge(t.ctx, v.Target, v.Source, files.Shared); err != nil {
		return nil, err
	}

	source, base := v.Source.Unshared(v.Base), v.Base.Unshared(v.Source)
	if files.Fork.Complete = files.Source.Snapshots != nil && source.Meets(base); !files.Fork.Complete {
		return files, nil
	}
	if len(base.Snapshots) == 0 {
		files.Fork.Source = files.Source.Snapshots
		return files, nil
	}
	if files.Fork.Source, err = t.files.SnapshotDiffs(t.ctx, source, v.Base); err != nil {
		return nil, err
	}
	files.Fork.Base, err = t.files.SnapshotDiffs(t.ctx, base, v.Source)
	return files, err
}

func readSide(ctx context.Context, files *tableio.Files, baseEntry, sideEntry *entry.Entry, base, table *iceberg.Table) (side conflict.Side, err error) {
	run := table.Since(base)
	side = conflict.Side{
		Complete: run.Complete, SameEpoch: sideEntry.RowEpoch == baseEntry.RowEpoch, Rewound: sideEntry.Lineage != baseEntry.Lineage,
	}
	if side.FromBase, err = files.Diff(ctx, base, table); err == nil && side.NeedsSnapshots(run) {
		side.Snapshots, err = files.SnapshotDiffs(ctx, run, base)
	}
	return side, err
}
