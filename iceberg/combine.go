package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// FileChange is one snapshot's worth of files to add to a table, and to remove from it.
type FileChange struct {
	Operation string
	Add       []Addition
	// Remove holds files as the table's current snapshot lists them.
	Remove []*File
	// Summary is added to the counters.
	Summary map[string]string
}

// Addition is a file from another version of the table.
type Addition struct {
	*File
	// Rank puts the file's sequence number that far above the table's last. At 0 it keeps its own.
	Rank int64
	// KeepsRowIDs is set if the table has already given the file's rows their ids.
	KeepsRowIDs bool
}

// AddSnapshot makes the change as the edit's new current snapshot. It stages the
// manifest list, manifests for the added files, and replacements for those that
// list a removed one. It opens no data file.
//
// Added files always get new manifests: an incremental reader passes over a
// manifest that another snapshot wrote.
func (f *Files) AddSnapshot(ctx context.Context, e *TableEdit, change FileChange, now time.Time) error {
	parent := e.Current()
	before, err := f.totals(ctx, &e.Table, summaryCounters)
	if err != nil {
		return err
	}
	schemaID := e.CurrentSchemaID
	s := &Snapshot{ID: 1 + rand.Int64N(math.MaxInt64), TimestampMS: now.UnixMilli(), SchemaID: &schemaID} //nolint:gosec // ids need to differ, not to be secret
	if parent != nil {
		s.ParentID, s.TimestampMS = &parent.ID, max(s.TimestampMS, parent.TimestampMS+1)
	}
	added := make([]*File, len(change.Add))
	topRank := int64(1)
	for i, addition := range change.Add {
		added[i], topRank = addition.File, max(topRank, addition.Rank)
	}
	if e.FormatVersion > 1 {
		s.SequenceNumber = e.LastSequenceNumber + topRank
	}

	w := manifestWriter{files: f, table: &e.Table, snapshot: s, stem: metadataFolder(e.Location, e.Properties) + "/" + uuid.NewString()}
	if err := w.writeAdded(change.Add); err != nil {
		return err
	}
	if err := w.carryOver(ctx, parent, change.Remove); err != nil {
		return err
	}
	if err := w.writeList(); err != nil {
		return err
	}

	summary := map[string]string{"operation": change.Operation, "engine-name": mergeEngineName}
	maps.Copy(summary, change.Summary)
	summarize(summary, before, Sum(added), Sum(change.Remove))
	partitions := map[string]bool{}
	for _, file := range slices.Concat(added, change.Remove) {
		partitions[file.Partition.Key] = true
	}
	summary["changed-partition-count"] = strconv.Itoa(len(partitions))
	if err := e.AddSnapshot(s.WithSummary(summary)); err != nil {
		return err
	}
	return e.SetCurrent(s.ID)
}

// SetCurrent moves the table's main branch to a snapshot, and keeps its retention settings.
func (e *TableEdit) SetCurrent(id int64) error {
	main := e.Refs[CurrentRef]
	main.SnapshotID, main.Type = id, "branch"
	return e.setRef(CurrentRef, main)
}

// manifestWriter stages the manifests of one new snapshot.
type manifestWriter struct {
	files    *Files
	table    *Table
	snapshot *Snapshot
	stem     string
	list     []icebergo.ManifestFile
}

func (w *manifestWriter) writeAdded(additions []Addition) error {
	const maxEntries = 10_000
	type kind struct{ specID, content int }
	groups := map[kind][]Addition{}
	for _, a := range additions {
		k := kind{a.Partition.SpecID, min(int(a.ContentType()), int(icebergo.ManifestContentDeletes))}
		groups[k] = append(groups[k], a)
	}
	for _, k := range slices.SortedFunc(maps.Keys(groups), func(a, b kind) int { return cmp.Or(a.content-b.content, a.specID-b.specID) }) {
		for group := range slices.Chunk(groups[k], maxEntries) {
			err := w.write(k.specID, icebergo.ManifestContent(k.content), func(out *icebergo.ManifestWriter, spec icebergo.PartitionSpec) error {
				for _, a := range group {
					if err := w.add(out, spec, a); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *manifestWriter) add(out *icebergo.ManifestWriter, spec icebergo.PartitionSpec, a Addition) (err error) {
	file := a.DataFile
	if file.FirstRowID() != nil && !a.KeepsRowIDs {
		if file, err = withoutRowIDs(file, spec); err != nil {
			return err
		}
	}
	sequence := a.Sequence
	if a.Rank > 0 {
		sequence = w.table.LastSequenceNumber + a.Rank
	}
	explicit := &sequence
	if w.table.FormatVersion == 1 || sequence == w.snapshot.SequenceNumber {
		explicit = nil
	}
	return out.Add(icebergo.NewManifestEntry(icebergo.EntryStatusADDED, &w.snapshot.ID, explicit, nil, file))
}

// withoutRowIDs copies a data file so that it inherits fresh row ids from its new manifest.
func withoutRowIDs(file icebergo.DataFile, spec icebergo.PartitionSpec) (icebergo.DataFile, error) {
	// DuckDB spells the format in lower case, which the builder refuses.
	format := icebergo.FileFormat(strings.ToUpper(string(file.FileFormat())))
	b, err := icebergo.NewDataFileBuilder(spec, file.ContentType(), file.FilePath(), format,
		file.Partition(), nil, nil, file.Count(), file.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	b.ColumnSizes(file.ColumnSizes()).ValueCounts(file.ValueCounts()).NullValueCounts(file.NullValueCounts()).
		NaNValueCounts(file.NaNValueCounts()).LowerBoundValues(file.LowerBoundValues()).UpperBoundValues(file.UpperBoundValues())
	if key := file.KeyMetadata(); key != nil {
		b.KeyMetadata(key)
	}
	if offsets := file.SplitOffsets(); offsets != nil {
		b.SplitOffsets(offsets)
	}
	if id := file.SortOrderID(); id != nil {
		b.SortOrderID(*id)
	}
	return b.Build(), nil
}

// carryOver lists the parent's manifests. One that holds a removed file is
// written anew with a DELETED entry for it, by which an engine that retries its
// commit after this snapshot finds its conflicts.
func (w *manifestWriter) carryOver(ctx context.Context, parent *Snapshot, remove []*File) error {
	manifests, err := w.files.manifestsOf(ctx, w.table, parent)
	if err != nil {
		return err
	}
	doomed := map[string]map[FileID]int{}
	for _, file := range remove {
		if doomed[file.manifest] == nil {
			doomed[file.manifest] = map[FileID]int{}
		}
		doomed[file.manifest][file.ID()]++
	}
	removed := 0
	for _, m := range manifests {
		ids := doomed[m.FilePath()]
		if ids == nil {
			if mayHoldLiveFiles(m) {
				w.list = append(w.list, m)
			}
			continue
		}
		entries, err := w.files.entries(ctx, w.table, m)
		if err != nil {
			return err
		}
		err = w.write(int(m.PartitionSpecID()), m.ManifestContent(), func(out *icebergo.ManifestWriter, _ icebergo.PartitionSpec) (err error) {
			for _, file := range entries {
				switch {
				case err != nil || !file.live():
				case ids[file.ID()] > 0:
					ids[file.ID()]--
					removed++
					err = out.Delete(file.entry)
				default:
					err = out.Existing(file.entry)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if removed != len(remove) {
		return fmt.Errorf("%d of the %d files to remove are not live in snapshot %d", len(remove)-removed, len(remove), w.table.currentSnapshotID())
	}
	return nil
}

func (w *manifestWriter) write(specID int, content icebergo.ManifestContent, fill func(*icebergo.ManifestWriter, icebergo.PartitionSpec) error) error {
	schema, spec, err := w.table.nativeLayout(specID)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	out, err := icebergo.NewManifestWriter(w.table.FormatVersion, &data, spec, schema, w.snapshot.ID, icebergo.WithManifestWriterContent(content))
	if err != nil {
		return err
	}
	if err := cmp.Or(fill(out, spec), out.Close()); err != nil {
		return err
	}
	location := fmt.Sprintf("%s-m%d.avro", w.stem, len(w.list))
	m, err := out.ToManifestFile(location, int64(data.Len()))
	if err != nil {
		return err
	}
	w.list = append(w.list, withEmptyBounds(m))
	return w.files.put(location, stagedFile{data: data.Bytes()})
}

// withEmptyBounds mends a new manifest's partition summaries. iceberg-go would write
// the bound "" as null, which tells every engine that no filter can match in the manifest.
func withEmptyBounds(m icebergo.ManifestFile) icebergo.ManifestFile {
	summaries := m.Partitions()
	for _, summary := range summaries {
		for _, bound := range []*[]byte{summary.LowerBound, summary.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	return icebergo.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
		Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).Partitions(summaries).
		AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
		AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
}

func (w *manifestWriter) writeList() (err error) {
	var data bytes.Buffer
	var out *icebergo.ManifestListWriter
	s, firstRowID := w.snapshot, w.table.NextRowID
	switch w.table.FormatVersion {
	case 1:
		out, err = icebergo.NewManifestListWriterV1(&data, s.ID, s.ParentID)
	case 2:
		out, err = icebergo.NewManifestListWriterV2(&data, s.ID, s.SequenceNumber, s.ParentID)
	default:
		out, err = icebergo.NewManifestListWriterV3(&data, s.ID, s.SequenceNumber, firstRowID, s.ParentID)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(out.AddManifests(w.list), out.Close()); err != nil {
		return err
	}
	if next := out.NextRowID(); next != nil {
		s.FirstRowID, s.AddedRows = &firstRowID, new(*next-firstRowID)
	}
	s.ManifestList = fmt.Sprintf("%s-snap-%d.avro", w.stem, s.ID)
	return w.files.put(s.ManifestList, stagedFile{data: data.Bytes()})
}

// nativeLayout returns a spec with the newest schema that has all of its columns, some of which may have been dropped since.
func (t *Table) nativeLayout(specID int) (*icebergo.Schema, icebergo.PartitionSpec, error) {
	spec := t.SpecByID(specID)
	if spec == nil {
		return nil, icebergo.PartitionSpec{}, fmt.Errorf("the table has no partition spec %d", specID)
	}
	covers := func(s *Schema) bool {
		columns := s.Columns()
		return !slices.ContainsFunc(spec.Fields, func(field PartitionField) bool {
			return !slices.ContainsFunc(columns, func(c Column) bool { return c.ID == field.SourceID })
		})
	}
	schema := t.Schema()
	for i := len(t.Schemas) - 1; i >= 0 && !covers(schema); i-- {
		if covers(t.Schemas[i]) {
			schema = t.Schemas[i]
		}
	}
	nativeSchema, err := schema.Native()
	if err != nil {
		return nil, icebergo.PartitionSpec{}, err
	}
	nativeSpec, err := spec.Native()
	return nativeSchema, nativeSpec, err
}
