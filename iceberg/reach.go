package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/spec/fault"
)

// These read past the cache, for walks over a whole lake: those must see what is
// really stored, and would push out what requests need.

// Stored is a file that a table refers to, with the size that the table records for it.
type Stored struct {
	Location string
	Bytes    int64
	// IsData is set for a data file.
	IsData bool
}

// Manifest is a manifest that a snapshot lists.
type Manifest struct{ listed icebergo.ManifestFile }

// Location returns where the manifest is.
func (m Manifest) Location() string { return m.listed.FilePath() }

func readStored[T any](ctx context.Context, f *Files, location string, parse func([]byte) (T, error)) (value T, size int64, err error) {
	data, err := f.warehouse.Read(ctx, location, maxFileBytes)
	if err != nil {
		return value, 0, err
	}
	func() {
		defer refusePanic(&err)
		value, err = parse(data)
	}()
	if err != nil {
		err = fault.BadRequest.Errorf("%s: %w", location, err)
	}
	return value, int64(len(data)), err
}

// StoredTable reads a metadata file, and its size.
func (f *Files) StoredTable(ctx context.Context, location string) (*Table, int64, error) {
	return readStored(ctx, f, location, ParseTable)
}

// StoredManifests reads a snapshot's manifest list, and its size.
func (f *Files) StoredManifests(ctx context.Context, s *Snapshot) (manifests []Manifest, size int64, err error) {
	var list []icebergo.ManifestFile
	for _, location := range s.Manifests {
		list = append(list, icebergo.NewManifestFile(1, location, 0, 0, s.ID).Build())
	}
	if s.ManifestList != "" {
		list, size, err = readStored(ctx, f, s.ManifestList, func(data []byte) ([]icebergo.ManifestFile, error) {
			list, err := icebergo.ReadManifestList(bytes.NewReader(data))
			// A list that was cut off after its header reads as an empty one.
			if files := s.Summary()["total-data-files"]; err == nil && len(list) == 0 && files != "" && files != "0" {
				err = errors.New("the manifest list is empty, though its snapshot has files")
			}
			return list, err
		})
	}
	for _, m := range list {
		manifests = append(manifests, Manifest{m})
	}
	return manifests, size, err
}

// CheckListed compares a snapshot's manifests with its summary, since a list that was cut off between two blocks reads as a shorter one.
func CheckListed(s *Snapshot, manifests []Manifest) error {
	var listed, stated int64
	for _, m := range manifests {
		if m.listed.AddedDataFiles() < 0 || m.listed.ExistingDataFiles() < 0 {
			// Version 1 need not count.
			return nil
		}
		listed += int64(m.listed.AddedDataFiles()) + int64(m.listed.ExistingDataFiles())
	}
	summary := s.Summary()
	for _, total := range [...]string{"total-data-files", "total-delete-files"} {
		files, _ := strconv.ParseInt(summary[total], 10, 64)
		stated += max(0, files)
	}
	if listed < stated {
		return fmt.Errorf("%s lists %d files, and its snapshot says %d: it may have been cut short, so GC spares the table's folders", s.ManifestList, listed, stated)
	}
	return nil
}

// StoredFiles reads the live files of a manifest, and its size.
func (f *Files) StoredFiles(ctx context.Context, m Manifest) ([]Stored, int64, error) {
	return readStored(ctx, f, m.Location(), func(data []byte) (files []Stored, err error) {
		if int64(len(data)) < m.listed.Length() {
			return nil, fmt.Errorf("the manifest has %d bytes, and its list says %d", len(data), m.listed.Length())
		}
		reader, err := icebergo.NewManifestReaderWithProjection(m.listed, bytes.NewReader(data), icebergo.ManifestEntryProjection{})
		if err != nil {
			return nil, err
		}
		defer func() { _ = reader.Close() }()
		for {
			e, err := reader.ReadEntry()
			// A file that was cut off between two blocks reads as a shorter one. Only the list can tell.
			if errors.Is(err, io.EOF) && int64(len(files)) < int64(m.listed.AddedDataFiles())+int64(m.listed.ExistingDataFiles()) {
				return nil, errors.New("the manifest has fewer files than its list says")
			}
			if errors.Is(err, io.EOF) {
				return files, nil
			}
			if err != nil {
				return nil, err
			}
			if file := e.DataFile(); e.Status() != icebergo.EntryStatusDELETED {
				files = append(files, Stored{file.FilePath(), file.FileSizeBytes(), file.ContentType() == icebergo.EntryContentData})
			}
		}
	})
}
