package tableio

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
)

// SnapshotDiffs reads what each snapshot of a range did.
// A parent that the range's table has expired is looked for in older.
func (f *Files) SnapshotDiffs(
	ctx context.Context, r iceberg.SnapshotRange, older *iceberg.Table,
) ([]iceberg.SnapshotDiff, error) {
	diffs := make([]iceberg.SnapshotDiff, len(r.Snapshots))
	for i, s := range r.Snapshots {
		var parent *iceberg.Snapshot
		parentTable := r.Table
		if s.ParentID != nil {
			parent = r.Table.Snapshot(*s.ParentID)
			if parent == nil {
				parent, parentTable = older.Snapshot(*s.ParentID), older
			}
		}
		var err error
		if parent == nil && s.ParentID != nil {
			diffs[i].Diff, err = f.declaredDiff(ctx, r.Table, s)
		} else {
			diffs[i].Diff, err = f.diff(ctx, tableAt{parentTable, parent}, tableAt{r.Table, s})
		}
		if err != nil {
			return nil, err
		}
		diffs[i].Snapshot = s
	}
	return diffs, nil
}

// declaredDiff goes by the entries that a snapshot wrote, for lack of a parent to compare it with.
func (f *Files) declaredDiff(ctx context.Context, t *iceberg.Table, s *iceberg.Snapshot) (manifest.Diff, error) {
	ctx, scope, done := f.scope(ctx)
	defer done()
	manifests, err := f.manifests(ctx, t, s)
	if err != nil {
		return manifest.Diff{}, err
	}
	d := manifest.Diff{HadDeletes: slices.ContainsFunc(manifests, listsDeletes)}
	own := slices.DeleteFunc(slices.Clone(manifests), func(m *manifest.Manifest) bool { return m.SnapshotID != s.ID })
	for e, err := range f.Entries(ctx, t, own, manifest.Everything) {
		if err != nil {
			return manifest.Diff{}, err
		}
		if e.SnapshotID != s.ID {
			continue
		}
		file, err := scope.keep(ctx, e)
		if err != nil {
			return manifest.Diff{}, err
		}
		if e.IsLive() {
			d.Added = append(d.Added, file)
		} else {
			d.Removed = append(d.Removed, file)
			d.HadDeletes = d.HadDeletes || !file.IsData()
		}
	}
	return d, nil
}
