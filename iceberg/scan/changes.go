package scan

import (
	"context"
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
)

// Change is a data file whose rows may differ between two plans. A plan that lacks the file has no task.
type Change struct{ Before, After *Task }

// Changes returns the data files that only one of two plans has, and those whose delete files differ. Either plan may
// be nil, and each is of its table's current snapshot. It reads statistics only from the manifests that list a changed
// file, or that a changed delete file can bear on. Call it within a Scope.
func Changes(ctx context.Context, files *tableio.Files, before, after *Plan) ([]Change, error) {
	ctx, account, done := files.Account(ctx)
	defer done()
	related := before != nil && after != nil && before.table.UUID == after.table.UUID
	changed := &changedArea{everything: true}
	var err error
	if related {
		if changed, err = findChangedArea(ctx, files, before, after); err != nil {
			return nil, err
		}
	}
	removed, err := before.tasksIn(ctx, files, account, changed.mayBeIn, changed.has)
	if err != nil {
		return nil, err
	}
	added, err := after.tasksIn(ctx, files, account, changed.mayBeIn, changed.has)
	if err != nil {
		return nil, err
	}

	var changes []Change
	// A table can list a file more than once.
	unpaired := map[string][]int{}
	for i, t := range removed {
		changes = append(changes, Change{Before: t})
		unpaired[t.File.Path] = append(unpaired[t.File.Path], i)
	}
	for _, t := range added {
		same := unpaired[t.File.Path]
		if !related || len(same) == 0 {
			changes = append(changes, Change{After: t})
			continue
		}
		changes[same[0]].After, unpaired[t.File.Path] = t, same[1:]
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return c.SharesDeletes(manifest.PositionDeletes) && c.SharesDeletes(manifest.EqualityDeletes)
	}), nil
}

// SharesDeletes reports whether both plans have the file, with the same delete files of this content.
func (c Change) SharesDeletes(content manifest.Content) bool {
	return c.Before != nil && c.After != nil && maps.Equal(c.Before.deleteIDs(content), c.After.deleteIDs(content))
}

func (t *Task) deleteIDs(content manifest.Content) map[manifest.FileID]bool {
	ids := map[manifest.FileID]bool{}
	for _, deletes := range t.Deletes {
		if deletes.Content == content {
			ids[deletes.ID()] = true
		}
	}
	return ids
}

// changedArea covers every data file whose rows may differ between two versions of a table.
type changedArea struct {
	everything bool
	// paths holds the data files that a changed delete file names.
	paths map[string]bool
	// wholePartitions holds the keys of the partitions in which any file may differ.
	wholePartitions map[string]bool
	// withDeletes holds the partitions whose deletes differ, by key.
	withDeletes map[string]*manifest.Partition
	// entries holds the added and removed data files, by the path of their manifest and their place in it.
	entries map[string]map[int32]bool
}

func findChangedArea(ctx context.Context, files *tableio.Files, before, after *Plan) (*changedArea, error) {
	diff, err := files.DiffForMerge(ctx, before.table, after.table, nil)
	if err != nil {
		return nil, err
	}
	a := &changedArea{
		paths: map[string]bool{}, wholePartitions: map[string]bool{}, withDeletes: map[string]*manifest.Partition{},
		entries: map[string]map[int32]bool{},
	}
	for _, file := range slices.Concat(diff.Removed, diff.Added) {
		switch {
		case file.IsData():
			if a.entries[file.Manifest.Path] == nil {
				a.entries[file.Manifest.Path] = map[int32]bool{}
			}
			a.entries[file.Manifest.Path][file.Position] = true
		case file.ReferencedFile != "" && !file.IsEqualityDelete():
			a.paths[file.ReferencedFile] = true
			a.withDeletes[file.Partition.Key] = file.Partition
		default:
			a.addPartition(file.Partition, file.Content)
		}
	}
	// A file's sequence number decides which deletes apply.
	for _, kept := range diff.Kept {
		if kept.From != kept.To {
			a.addPartition(kept.Partition, kept.Content)
		}
	}
	return a, nil
}

func (a *changedArea) addPartition(p *manifest.Partition, content manifest.Content) {
	a.wholePartitions[p.Key], a.withDeletes[p.Key] = true, p
	partitioned := slices.ContainsFunc(p.Spec.Fields, func(f manifest.PartitionField) bool {
		return f.Transform.Name != "void"
	})
	if content == manifest.EqualityDeletes && !partitioned {
		a.everything = true
	}
}

func (a *changedArea) mayBeIn(m *manifest.Manifest, spec *partitioning) bool {
	return a.everything || a.entries[m.Path] != nil || mayListAny(m, spec, a.withDeletes)
}

func mayListAny(m *manifest.Manifest, spec *partitioning, partitions map[string]*manifest.Partition) bool {
	if spec == nil {
		return true
	}
	for _, partition := range partitions {
		if partition.Spec.ID == m.SpecID && spec.mayList(m.Summaries, partition) {
			return true
		}
	}
	return false
}

func (a *changedArea) has(file *manifest.Entry) bool {
	return a.everything || a.entries[file.Manifest.Path][file.Position] || a.paths[file.Path] ||
		a.wholePartitions[file.Partition.Key]
}
