package icebergtest

import (
	"bytes"
	"fmt"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
)

// file is a data file, a delete file or a deletion vector. Only one that a manifest lists has an entry.
type file struct {
	icebergo.DataFile
	entry        icebergo.ManifestEntry
	partition    partition
	partitionKey string
	sequence     int64
}

type fileID struct {
	path   string
	offset int64
}

func (f *file) id() fileID {
	if f.isVector() {
		return fileID{f.FilePath(), *f.ContentOffset()}
	}
	return fileID{path: f.FilePath()}
}

func (f *file) isData() bool   { return f.ContentType() == icebergo.EntryContentData }
func (f *file) isVector() bool { return f.FileFormat() == icebergo.PuffinFile }
func (f *file) isLive() bool   { return f.entry.Status() != icebergo.EntryStatusDELETED }

func (f *file) bytes() int64 {
	if f.isVector() {
		return *f.ContentSizeInBytes()
	}
	return f.FileSizeBytes()
}

// listedManifest is a manifest with what its entries inherit from a list.
type listedManifest struct {
	path                             string
	snapshotID, sequence, firstRowID int64
}

func readCached[T any](
	e *Engine, key any, location string, parse func(*bytes.Reader) (T, error),
) (parsed T, err error) {
	if cached, found := e.manifests.Load(key); found {
		return cached.(T), nil
	}
	data, err := e.ReadFile(location)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(bytes.NewReader(data)); err != nil {
		return parsed, fmt.Errorf("%s: %w", location, err)
	}
	e.manifests.Store(key, parsed)
	return parsed, nil
}

func (e *Engine) manifestList(s *iceberg.Snapshot) ([]icebergo.ManifestFile, error) {
	if s == nil {
		return nil, nil
	}
	return readCached(e, s.ManifestList, s.ManifestList, func(r *bytes.Reader) ([]icebergo.ManifestFile, error) {
		return icebergo.ReadManifestList(r)
	})
}

func (e *Engine) entries(m icebergo.ManifestFile) ([]*file, error) {
	key := listedManifest{m.FilePath(), m.SnapshotID(), m.SequenceNum(), inherited}
	if id := m.FirstRowID(); id != nil {
		key.firstRowID = *id
	}
	return readCached(e, key, m.FilePath(), func(r *bytes.Reader) (files []*file, err error) {
		if r.Size() != m.Length() {
			return nil, fmt.Errorf("has %d bytes, but is listed with %d", r.Size(), m.Length())
		}
		entries, err := icebergo.ReadManifest(m, r, false)
		for _, entry := range entries {
			p := partition{int(m.PartitionSpecID()), entry.DataFile().Partition()}
			files = append(files, &file{entry.DataFile(), entry, p, p.key(), max(0, entry.SequenceNum())})
		}
		return files, err
	})
}

// liveFiles returns the files of a snapshot, which may be nil, and fails if one is listed twice.
func (e *Engine) liveFiles(s *iceberg.Snapshot) (live []*file, err error) {
	manifests, err := e.manifestList(s)
	if err != nil {
		return nil, err
	}
	seen := map[fileID]bool{}
	for _, m := range manifests {
		files, err := e.entries(m)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if !f.isLive() {
				continue
			}
			if seen[f.id()] {
				return nil, fmt.Errorf("snapshot %d lists %s twice", s.ID, f.FilePath())
			}
			seen[f.id()], live = true, append(live, f)
		}
	}
	return live, nil
}

// Entry is a manifest entry, with what it inherits filled in.
type Entry struct {
	Path                 string
	Status               icebergo.ManifestEntryStatus
	Content              icebergo.ManifestEntryContent
	SnapshotID, Sequence int64
	Bytes                int64
	Manifest             string
}

// Entries returns all that a snapshot's manifests list, removed files too.
func (e *Engine) Entries(s *iceberg.Snapshot) (all []Entry, err error) {
	manifests, err := e.manifestList(s)
	for _, m := range manifests {
		files, err := e.entries(m)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			all = append(all, Entry{
				f.FilePath(), f.entry.Status(), f.ContentType(), f.entry.SnapshotID(), f.sequence, f.bytes(), m.FilePath(),
			})
		}
	}
	return all, err
}
