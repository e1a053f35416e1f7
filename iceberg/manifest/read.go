package manifest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/value"
)

const (
	maxManifests = 500_000
	maxEntries   = 5_000_000
	// maxSharedPartitions bounds the partitions that a reader remembers, so that entries can share them.
	maxSharedPartitions = 10_000
)

// Projection says how much of each entry to decode. Statistics take most of the time and memory.
type Projection int

const (
	// Paths leaves out the partition and the statistics, and so needs no spec.
	Paths Projection = iota
	// Partitions leaves out the statistics.
	Partitions
	// Everything leaves out nothing.
	Everything
	manifestList
)

// schema returns the fields to decode, and the names of those that a file must have.
func (p Projection) schema() (wanted object, needed []string) {
	const newest = 3
	if p == manifestList {
		return listSchema(newest), []string{"manifest_path", "manifest_length", "partition_spec_id"}
	}
	wanted = entrySchema(newest, anyFields)
	fields := wanted["fields"].([]object)
	file := typeIn(fields[len(fields)-1]["type"])
	file["fields"] = slices.DeleteFunc(file["fields"].([]object), func(field object) bool {
		isMetric := slices.ContainsFunc(metricsFields(), func(m object) bool { return m["name"] == field["name"] })
		return isMetric && p != Everything || field["field-id"] == partitionFieldID && p == Paths
	})
	return wanted, []string{"status", "file_path", "record_count", "file_size_in_bytes"}
}

// ReadList decodes a manifest list. With an error, it returns the manifests before the fault.
func ReadList(data []byte) (list []*Manifest, err error) {
	c, err := openContainer(data, manifestList)
	if err != nil {
		return nil, err
	}
	for m, err := range records[Manifest](c, maxManifests) {
		if err != nil {
			return list, err
		}
		if m.Path == "" {
			return list, errors.New("a manifest has no path")
		}
		if m.Content != 0 && m.Content != 1 {
			return list, fmt.Errorf("%.400q has the unknown content %d", m.Path, m.Content)
		}
		list = append(list, m)
	}
	return list, nil
}

// Read decodes the entries of the manifest m, those of removed files too. An error ends the sequence.
func Read(data []byte, m *Manifest, spec *Spec, projection Projection) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		c, err := openContainer(data, projection)
		if err != nil {
			yield(nil, err)
			return
		}
		r := entryReader{manifest: m}
		if m.FirstRowID != nil {
			r.nextRowID = *m.FirstRowID
		}
		if projection != Paths {
			r.spec, r.stored, r.partitions = spec, findStored(spec, c.partition), map[string]*Partition{}
		}
		for record, err := range records[entryRecord](c, maxEntries) {
			if err != nil {
				yield(nil, err)
				return
			}
			e, err := r.next(record)
			if !yield(e, err) || err != nil {
				return
			}
		}
		if err := r.checkComplete(int64(len(data))); err != nil {
			yield(nil, err)
		}
	}
}

// entryReader fills in what the entries of one manifest inherit.
type entryReader struct {
	manifest   *Manifest
	spec       *Spec
	stored     []storedField
	partitions map[string]*Partition

	position        int32
	live, nextRowID int64
}

func (r *entryReader) next(record *entryRecord) (*Entry, error) {
	m, file := r.manifest, &record.File
	switch {
	case file.Path == "":
		return nil, errors.New("an entry has no path")
	case record.Status < 0 || record.Status > int(Deleted):
		return nil, fmt.Errorf("%.400q has the unknown status %d", file.Path, record.Status)
	case file.Content < 0 || file.Content > int(EqualityDeletes):
		return nil, fmt.Errorf("%.400q has the unknown content %d", file.Path, file.Content)
	}
	e := &Entry{
		File: File{
			Path: file.Path, Content: Content(file.Content), Rows: file.Rows, Bytes: file.Bytes,
			SnapshotID: orElse(record.SnapshotID, m.SnapshotID), Sequence: orElse(record.Sequence, m.Sequence),
			ReferencedFile: file.ReferencedFile, Manifest: m, Position: r.position,
			HasValueCounts: len(file.ValueCounts) > 0,
		},
		Status: Status(record.Status), FileSequence: record.FileSequence, Format: strings.ToUpper(file.Format),
		FileBytes: file.Bytes, KeyMetadata: file.KeyMetadata, SplitOffsets: file.SplitOffsets,
		EqualityIDs: file.EqualityIDs, SortOrderID: file.SortOrderID, Metrics: file.Metrics,
	}
	r.position++
	if e.IsLive() {
		r.live++
	}
	if e.FileSequence == nil && (e.Status == Added || m.Sequence == 0) {
		e.FileSequence = &m.Sequence
	}
	if e.Content == PositionDeletes && file.VectorOffset != nil {
		e.VectorOffset, e.Bytes = file.VectorOffset, orElse(file.VectorBytes, file.Bytes)
	}
	if ids := e.Column(rowIDColumn); ids.Values >= 0 || ids.Upper != nil {
		e.storedRowIDs = new(ids)
	}
	r.assignRowIDs(e, file.FirstRowID)
	if r.spec == nil {
		return e, nil
	}
	if e.IsData() == m.ListsDeletes() {
		return nil, fmt.Errorf("%.400q is listed among files of another content", file.Path)
	}
	var err error
	e.Partition, err = r.partition(file.Partition)
	return e, err
}

func orElse(n *int64, inherited int64) int64 {
	if n == nil {
		return inherited
	}
	return *n
}

func (r *entryReader) assignRowIDs(e *Entry, stated *int64) {
	switch {
	case r.manifest.FirstRowID == nil || !e.IsData():
	case stated != nil || !e.IsLive():
		e.FirstRowID = stated
	default:
		e.FirstRowID = new(r.nextRowID)
		r.nextRowID += e.Rows
	}
}

func (r *entryReader) partition(decoded map[string]any) (*Partition, error) {
	values := make([]value.Value, len(r.stored))
	for i, stored := range r.stored {
		var err error
		if values[i], err = r.spec.Fields[i].fromAvro(decoded[stored.key], stored.inMillis); err != nil {
			return nil, err
		}
	}
	p := r.spec.Partition(values...)
	if same := r.partitions[p.Key]; same != nil {
		return same, nil
	}
	if len(r.partitions) == maxSharedPartitions {
		clear(r.partitions)
	}
	r.partitions[p.Key] = p
	return p, nil
}

// checkComplete finds a file that was cut off between two blocks, which reads as a shorter manifest.
// Some writers state a wrong length and others wrong counts, so either one that is right is proof enough.
func (r *entryReader) checkComplete(length int64) error {
	m := r.manifest
	switch listed, counted := m.LiveFiles(); {
	case length == m.Length:
	case counted && r.live < listed:
		return fmt.Errorf("the manifest has fewer files than its list says: %d, not %d", r.live, listed)
	case !counted && length < m.Length:
		return fmt.Errorf("the manifest has %d bytes, and its list says %d", length, m.Length)
	}
	return nil
}
