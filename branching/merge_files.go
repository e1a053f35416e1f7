package branching

import (
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
)

// readFiles reads the manifests in which three versions of a table differ.
func (t tableMerger) readFiles(c conflict.TableCase, v conflict.Versions) (files *conflict.Files, err error) {
	files = &conflict.Files{
		Shared:         v.Source.CommonAncestor(v.Target, v.Base),
		FullStatistics: v.Base.KeepsFullStatistics() && v.Source.KeepsFullStatistics(),
	}
	if files.Source, err = t.readSide(c.Base, c.Source, v.Base, v.Source); err != nil {
		return nil, err
	}
	if files.Target, err = t.readSide(c.Base, c.Target, v.Base, v.Target); err != nil {
		return nil, err
	}
	if !c.TargetChanged {
		// Its entry vouches that it has the base's rows, even if in other files or by other snapshots.
		files.Target.Steps, files.Target.Complete = nil, true
	}
	if files.Gap, err = t.files.Diff(t.ctx, v.Target, v.Source); err != nil {
		return nil, err
	}

	source, base := v.Source.Unshared(v.Base), v.Base.Unshared(v.Source)
	if files.Fork.Complete = files.Source.Steps != nil && source.Meets(base); !files.Fork.Complete {
		return files, nil
	}
	if len(base.Snapshots) == 0 {
		files.Fork.Source = files.Source.Steps
		return files, nil
	}
	if files.Fork.Source, err = t.files.Steps(t.ctx, source, v.Base); err != nil {
		return nil, err
	}
	files.Fork.Base, err = t.files.Steps(t.ctx, base, v.Source)
	return files, err
}

func (t tableMerger) readSide(baseEntry, sideEntry *entry.Entry, base, table *iceberg.Table) (side conflict.Side, err error) {
	run := table.Since(base)
	side = conflict.Side{
		Complete: run.Complete, SameEpoch: sideEntry.RowEpoch == baseEntry.RowEpoch, Rewound: sideEntry.Lineage != baseEntry.Lineage,
	}
	if side.Net, err = t.files.Diff(t.ctx, base, table); err == nil && side.NeedsSteps(run) {
		side.Steps, err = t.files.Steps(t.ctx, run, base)
	}
	return side, err
}
