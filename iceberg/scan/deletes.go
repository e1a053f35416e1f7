package scan

import (
	"context"
	"math"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

// filePathColumn is the column of a position delete that names the data file.
const filePathColumn = math.MaxInt32 - 101

// deleteMatcher indexes a page's data files. Delete files stream past it, so only those that apply stay in memory.
type deleteMatcher struct {
	plan        *Plan
	all         []candidate
	byPartition map[string][]candidate
	byPath      map[string][]candidate
	// oldest is the lowest data sequence number.
	oldest int64
}

type candidate struct {
	*task
	metrics func() metrics
}

// attachDeletes follows the scope rules of the format's section "Scan Planning".
func (p *Plan) attachDeletes(ctx context.Context, files *iceberg.Files, tasks []*task) error {
	manifests, err := files.LiveManifests(ctx, p.table, p.snapshots[0])
	if err != nil {
		return err
	}
	matcher := deleteMatcher{plan: p, byPartition: map[string][]candidate{}, byPath: map[string][]candidate{}, oldest: math.MaxInt64}
	for _, t := range tasks {
		c, partition, path := candidate{t, metricsOf(t.file.DataFile)}, t.file.Partition.Key, t.file.FilePath()
		matcher.all = append(matcher.all, c)
		matcher.byPartition[partition] = append(matcher.byPartition[partition], c)
		matcher.byPath[path] = append(matcher.byPath[path], c)
		matcher.oldest = min(matcher.oldest, t.file.Sequence)
	}
	var wanted []int
	for i, m := range manifests {
		if m.ManifestContent() == icebergo.ManifestContentDeletes && matcher.wantsManifest(m) {
			wanted = append(wanted, i)
		}
	}
	err = p.readManifests(ctx, files, manifests, wanted, func(_ int, listed []*iceberg.File) bool {
		for _, deletes := range listed {
			if deletes.IsEqualityDelete() {
				matcher.attachByEquality(deletes)
			} else {
				matcher.attachByPosition(deletes)
			}
		}
		return true
	})
	for _, t := range tasks {
		if err == nil {
			err = t.preferVector()
		}
	}
	return err
}

func (d *deleteMatcher) wantsManifest(m icebergo.ManifestFile) bool {
	spec := d.plan.specs[int(m.PartitionSpecID())]
	if m.SequenceNum() < d.oldest {
		return false
	}
	if spec == nil || spec.isUnpartitioned() {
		return true
	}
	summaries := m.Partitions()
	for _, candidates := range d.byPartition {
		if partition := candidates[0].file.Partition; partition.SpecID == int(m.PartitionSpecID()) && spec.mayList(summaries, partition) {
			return true
		}
	}
	return false
}

func (d *deleteMatcher) attachByPosition(deletes *iceberg.File) {
	candidates := d.byPartition[deletes.Partition.Key]
	if len(candidates) == 0 {
		return
	}
	first, last := pathRange(deletes)
	if first == last && last != "" {
		candidates = d.byPath[first]
	}
	for _, c := range candidates {
		path := c.file.FilePath()
		if c.file.Sequence <= deletes.Sequence && c.file.Partition.Key == deletes.Partition.Key && first <= path && (last == "" || path <= last) {
			c.deletes = append(c.deletes, deletes)
		}
	}
}

// pathRange bounds the data files that a position delete names. An empty bound is none.
func pathRange(deletes *iceberg.File) (first, last string) {
	if path := deletes.ReferencedDataFile(); path != nil {
		return *path, *path
	}
	return string(deletes.LowerBoundValues()[filePathColumn]), string(deletes.UpperBoundValues()[filePathColumn])
}

func (d *deleteMatcher) attachByEquality(deletes *iceberg.File) {
	candidates := d.byPartition[deletes.Partition.Key]
	if d.plan.specs[deletes.Partition.SpecID].isUnpartitioned() {
		candidates = d.all
	}
	if len(candidates) == 0 || deletes.Sequence <= d.oldest {
		return
	}
	// The file may have other columns too, but those say nothing of the rows that it deletes.
	keys, stats := deletes.EqualityFieldIDs(), metricsOf(deletes.DataFile)()
	deletesWantedRows := d.plan.filter.mayMatch(func(f field) span {
		if !slices.Contains(keys, f.id) {
			return span{}
		}
		return stats.span(f.id, f.valueType)
	})
	if !deletesWantedRows {
		return
	}
	for _, c := range candidates {
		apart := func(id int) bool {
			return !stats.span(id, d.plan.types[id]).mayShareWith(c.metrics().span(id, d.plan.types[id]))
		}
		if c.file.Sequence < deletes.Sequence && !slices.ContainsFunc(keys, apart) {
			c.deletes = append(c.deletes, deletes)
		}
	}
}

// preferVector drops the position delete files of a data file that has a vector, which holds all their deletes.
func (t *task) preferVector() error {
	i := slices.IndexFunc(t.deletes, (*iceberg.File).IsVector)
	if i < 0 {
		return nil
	}
	if slices.ContainsFunc(t.deletes[i+1:], (*iceberg.File).IsVector) {
		return fault.BadRequest.Errorf("the table is corrupt: %s has more than one deletion vector", t.file.FilePath())
	}
	t.deletes = slices.DeleteFunc(t.deletes, func(f *iceberg.File) bool { return !f.IsVector() && !f.IsEqualityDelete() })
	return nil
}
