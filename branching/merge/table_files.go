package merge

import (
	"errors"

	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
)

// planFiles goes by the table's snapshots, which is cheap.
// Where those do not tell enough, it retries with the lake's commits.
func (t tableMerger) planFiles(
	c conflict.TableCase, v conflict.Versions, formatVersion int, strategy conflict.Strategy,
) (manifest.Change, error) {
	files, err := t.readFiles(c, v)
	if err != nil {
		return manifest.Change{}, asConflict(err)
	}
	files.FormatVersion = formatVersion
	planned, planErr := conflict.PlanFiles(files, strategy, c.Take)
	if planErr == nil && !files.NeedsCommitHistory(planned) {
		return planned, nil
	}
	usedForSource, err := t.useCommitHistory(&files.Source, t.sourceCommits, c.Source, v.Source, v.Base)
	if err != nil {
		return planned, err
	}
	if usedForSource {
		files.Fork.Source, files.Fork.Base, files.Fork.Complete = files.Source.Snapshots, nil, true
	}
	var usedForTarget bool
	if c.TargetChanged {
		if usedForTarget, err = t.useCommitHistory(&files.Target, t.targetCommits, c.Target, v.Target, v.Base); err != nil {
			return planned, err
		}
	}
	if !usedForSource && !usedForTarget {
		return planned, planErr
	}
	return conflict.PlanFiles(files, strategy, c.Take)
}

// useCommitHistory gives a side the snapshots that the lake's commits show, unless its own are as good or the commits
// cannot tell.
func (t tableMerger) useCommitHistory(
	side *conflict.Side, commits *sideCommits, e *entry.Entry, table, base *iceberg.Table,
) (used bool, err error) {
	if side.Rewound || table.WrittenDirectlyOn(base) {
		return false, nil
	}
	snapshots, err := t.snapshotsFromCommits(commits, e, table)
	if errors.Is(err, errNoCommitHistory) {
		return false, nil
	}
	side.Snapshots, side.Complete = snapshots, true
	return true, err
}

// readFiles reads the manifests in which three versions of a table differ.
func (t tableMerger) readFiles(c conflict.TableCase, v conflict.Versions) (files *conflict.Files, err error) {
	files = &conflict.Files{
		Shared:         v.Source.CommonAncestor(v.Target, v.Base),
		FullStatistics: v.Base.KeepsFullStatistics() && v.Source.KeepsFullStatistics(),
	}
	if files.Source, err = diff.ReadSide(t.ctx, t.batch.Files, c.Base, c.Source, v.Base, v.Source); err != nil {
		return nil, err
	}
	if files.Target, err = diff.ReadSide(t.ctx, t.batch.Files, c.Base, c.Target, v.Base, v.Target); err != nil {
		return nil, err
	}
	if !c.TargetChanged {
		// Its entry proves that it has the base's rows, even if in other files or by other snapshots.
		files.Target.Snapshots, files.Target.Complete = nil, true
	}
	if files.TargetToSource, err = t.batch.DiffForMerge(t.ctx, v.Target, v.Source, files.Shared); err != nil {
		return nil, err
	}

	source, base := v.Source.Unshared(v.Base), v.Base.Unshared(v.Source)
	files.Fork.Complete = files.Source.Snapshots != nil && source.Meets(base)
	if !files.Fork.Complete {
		return files, nil
	}
	if len(base.Snapshots) == 0 {
		files.Fork.Source = files.Source.Snapshots
		return files, nil
	}
	if files.Fork.Source, err = t.batch.SnapshotDiffs(t.ctx, source, v.Base); err != nil {
		return nil, err
	}
	files.Fork.Base, err = t.batch.SnapshotDiffs(t.ctx, base, v.Source)
	return files, err
}
