package scan

import (
	"context"
	"math"
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// filePathColumn is the column of a position delete that names the data file.
const filePathColumn = math.MaxInt32 - 101

// deleteMatcher indexes a page's data files. Delete files stream past it, so only those that apply stay in memory.
type deleteMatcher struct {
	plan        *Plan
	all         []*Task
	byPartition map[string][]*Task
	byPath      map[string][]*Task
	// oldest is the lowest data sequence number.
	oldest int64
}

// attachDeletes follows the scope rules of the format's section "Scan Planning".
func (p *Plan) attachDeletes(ctx context.Context, files *tableio.Files, tasks []*Task) error {
	manifests, err := files.LiveManifests(ctx, p.table, p.snapshots[0])
	if err != nil {
		return err
	}
	matcher := deleteMatcher{
		plan: p, byPartition: map[string][]*Task{}, byPath: map[string][]*Task{}, oldest: math.MaxInt64,
	}
	for _, t := range tasks {
		partition, path := t.File.Partition.Key, t.File.Path
		matcher.all = append(matcher.all, t)
		matcher.byPartition[partition] = append(matcher.byPartition[partition], t)
		matcher.byPath[path] = append(matcher.byPath[path], t)
		matcher.oldest = min(matcher.oldest, t.File.Sequence)
	}
	wanted := slices.DeleteFunc(manifests, func(m *manifest.Manifest) bool {
		return !m.ListsDeletes() || !matcher.wantsManifest(m)
	})
	for deletes, err := range files.Entries(ctx, p.table, wanted, manifest.Everything) {
		switch {
		case err != nil:
			return err
		case !deletes.IsLive():
		case deletes.IsEqualityDelete():
			matcher.attachByEquality(deletes)
		default:
			matcher.attachByPosition(deletes)
		}
	}
	for _, t := range tasks {
		if err := t.preferVector(); err != nil {
			return err
		}
	}
	return nil
}

func (d *deleteMatcher) wantsManifest(m *manifest.Manifest) bool {
	spec := d.plan.specs[m.SpecID]
	if m.Sequence < d.oldest {
		return false
	}
	if spec == nil || spec.isUnpartitioned() {
		return true
	}
	summaries := m.Summaries
	for _, candidates := range d.byPartition {
		if partition := candidates[0].File.Partition; partition.Spec.ID == m.SpecID && spec.mayList(summaries, partition) {
			return true
		}
	}
	return false
}

func (d *deleteMatcher) attachByPosition(deletes *manifest.Entry) {
	candidates := d.byPartition[deletes.Partition.Key]
	if len(candidates) == 0 {
		return
	}
	first, last := pathRange(deletes)
	if DeletesFromOneFile(deletes) {
		candidates = d.byPath[first]
	}
	for _, c := range candidates {
		path := c.File.Path
		if c.File.Sequence <= deletes.Sequence && c.File.Partition.Key == deletes.Partition.Key && first <= path &&
			(last == "" || path <= last) {
			c.Deletes = append(c.Deletes, deletes)
		}
	}
}

// DeletesFromOneFile reports whether a position delete file is known to name only one data file.
func DeletesFromOneFile(deletes *manifest.Entry) bool {
	first, last := pathRange(deletes)
	return first == last && last != ""
}

// pathRange bounds the data files that a position delete names. An empty bound is none.
func pathRange(deletes *manifest.Entry) (first, last string) {
	if deletes.ReferencedFile != "" {
		return deletes.ReferencedFile, deletes.ReferencedFile
	}
	paths := deletes.Column(filePathColumn)
	return string(paths.Lower), string(paths.Upper)
}

// attachByEquality ignores the filter. A client may rewrite a whole file, and would bring back the rows that fail it.
func (d *deleteMatcher) attachByEquality(deletes *manifest.Entry) {
	candidates := d.byPartition[deletes.Partition.Key]
	if d.plan.specs[deletes.Partition.Spec.ID].isUnpartitioned() {
		candidates = d.all
	}
	if len(candidates) == 0 || deletes.Sequence <= d.oldest {
		return
	}
	// The file may have other columns too, but those say nothing of the rows that it deletes.
	keys := deletes.EqualityIDs
	for _, c := range candidates {
		apart := func(id int) bool {
			t := d.plan.types[id]
			return !spanOfColumn(t, deletes.Column(id)).mayShareWith(spanOfColumn(t, c.File.Column(id)))
		}
		if c.File.Sequence < deletes.Sequence && !slices.ContainsFunc(keys, apart) {
			c.Deletes = append(c.Deletes, deletes)
		}
	}
}

// preferVector drops the position delete files of a data file that has a vector, which holds all their deletes.
func (t *Task) preferVector() error {
	i := slices.IndexFunc(t.Deletes, (*manifest.Entry).IsVector)
	if i < 0 {
		return nil
	}
	if slices.ContainsFunc(t.Deletes[i+1:], (*manifest.Entry).IsVector) {
		return fault.BadRequest.Errorf("the table is corrupt: %s has more than one deletion vector", t.File.Path)
	}
	t.Deletes = slices.DeleteFunc(t.Deletes, func(f *manifest.Entry) bool {
		return !f.IsVector() && !f.IsEqualityDelete()
	})
	return nil
}
