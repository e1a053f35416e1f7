package iceberg

import (
	"bytes"
	"context"
	"fmt"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/spec/fault"
)

// File is a data file, a delete file or a deletion vector, as one manifest lists it.
type File struct {
	icebergo.DataFile
	Partition *Partition
	// Sequence is the data sequence number, which decides what a delete applies to.
	Sequence int64
	// SnapshotID is the snapshot that added the file, or that removed it.
	SnapshotID int64

	entry    icebergo.ManifestEntry
	manifest string
}

// FileID tells files apart. Many deletion vectors share one path.
type FileID struct {
	Path   string
	Offset int64
}

// ID returns the file's identity.
func (f *File) ID() FileID {
	id := FileID{Path: f.FilePath()}
	if offset := f.ContentOffset(); offset != nil {
		id.Offset = *offset
	}
	return id
}

// IsData reports whether the file holds rows, rather than deleting them.
func (f *File) IsData() bool { return f.ContentType() == icebergo.EntryContentData }

// IsEqualityDelete reports whether the file deletes rows by their values.
func (f *File) IsEqualityDelete() bool { return f.ContentType() == icebergo.EntryContentEqDeletes }

// IsVector reports whether the file is a deletion vector.
func (f *File) IsVector() bool { return !f.IsData() && f.ContentOffset() != nil }

// Bytes is the file's size, or a deletion vector's share of its file.
func (f *File) Bytes() int64 {
	if size := f.ContentSizeInBytes(); size != nil && f.IsVector() {
		return *size
	}
	return f.FileSizeBytes()
}

func (f *File) live() bool { return f.entry.Status() != icebergo.EntryStatusDELETED }

// The cache keys of what is not a metadata document. A manifest's entries inherit from its place in a list.
type (
	manifestListKey string
	manifestKey     struct {
		path                             string
		snapshotID, sequence, firstRowID int64
	}
)

func (f *Files) checkFence(ctx context.Context, t *Table, location string) error {
	if f.fence == nil {
		return nil
	}
	return f.fence(ctx, t.UUID, location)
}

// manifestsOf returns the manifests of a snapshot of t, which may be nil.
func (f *Files) manifestsOf(ctx context.Context, t *Table, s *Snapshot) ([]icebergo.ManifestFile, error) {
	if s != nil && s.ManifestList != "" {
		if err := f.checkFence(ctx, t, s.ManifestList); err != nil {
			return nil, err
		}
	}
	return f.manifests(ctx, s)
}

// manifests returns the manifests of a snapshot, which may be nil.
func (f *Files) manifests(ctx context.Context, s *Snapshot) ([]icebergo.ManifestFile, error) {
	switch {
	case s == nil:
		return nil, nil
	case s.KeyID != "":
		return nil, fault.BadRequest.Errorf("snapshot %d is encrypted", s.ID)
	case s.ManifestList == "":
		return nil, fault.BadRequest.Errorf("snapshot %d is in an old form that has no manifest list", s.ID)
	}
	return load(ctx, f, s.ManifestList, manifestListKey(s.ManifestList), func(data []byte) (list []icebergo.ManifestFile, _ int, err error) {
		defer refusePanic(&err)
		list, err = icebergo.ReadManifestList(bytes.NewReader(data))
		const bytesPerManifest = 600
		return list, bytesPerManifest * (1 + len(list)), err
	})
}

// entries returns every entry of a manifest of t, also those of deleted files.
func (f *Files) entries(ctx context.Context, t *Table, m icebergo.ManifestFile) ([]*File, error) {
	spec := t.SpecByID(int(m.PartitionSpecID()))
	if spec == nil {
		return nil, fault.BadRequest.Errorf("%s is of partition spec %d, which the table does not have", m.FilePath(), m.PartitionSpecID())
	}
	if err := f.checkFence(ctx, t, m.FilePath()); err != nil {
		return nil, err
	}
	key := manifestKey{m.FilePath(), m.SnapshotID(), m.SequenceNum(), -1}
	if id := m.FirstRowID(); id != nil {
		key.firstRowID = *id
	}
	return load(ctx, f, m.FilePath(), key, func(data []byte) (files []*File, weight int, err error) {
		defer refusePanic(&err)
		entries, err := icebergo.ReadManifest(m, bytes.NewReader(data), false)
		if err != nil {
			return nil, 0, err
		}
		partitions := map[string]*Partition{}
		for _, entry := range entries {
			file := entry.DataFile()
			files = append(files, &File{
				DataFile: file, Partition: partitionOf(spec, file.Partition(), partitions),
				Sequence: max(0, entry.SequenceNum()), SnapshotID: entry.SnapshotID(), entry: entry, manifest: m.FilePath(),
			})
		}
		const bytesPerFile, bytesPerColumn = 1200, 200
		return files, (1 + len(files)) * (bytesPerFile + bytesPerColumn*min(100, t.LastColumnID)), nil
	})
}

// refusePanic turns a library's panic over a file that a client wrote into an error.
func refusePanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is malformed: %v", cause)
	}
}

func mayHoldLiveFiles(m icebergo.ManifestFile) bool {
	return m.AddedDataFiles() != 0 || m.ExistingDataFiles() != 0
}
