package iceberg

import (
	"context"
	"fmt"
	"strconv"

	"github.com/icefork/icefork/iceberg/manifest"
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
type Manifest struct{ listed *manifest.Manifest }

// Location returns where the manifest is.
func (m Manifest) Location() string { return m.listed.Path }

func readStored[T any](ctx context.Context, f *Files, location string, parse func([]byte) (T, error)) (value T, size int64, err error) {
	data, err := f.warehouse.Read(ctx, location, maxFileBytes)
	if err != nil {
		return value, 0, err
	}
	value, err = parse(data)
	if err != nil {
		err = fault.BadRequest.Errorf("%s: %w", location, err)
	}
	return value, int64(len(data)), err
}

// StoredTable reads a metadata file, and its size.
func (f *Files) StoredTable(ctx context.Context, location string) (*Table, int64, error) {
	return readStored(ctx, f, location, ParseTable)
}

// StoredManifests reads a snapshot's manifest list, and its size. With an error, it returns what it could read.
func (f *Files) StoredManifests(ctx context.Context, s *Snapshot) (manifests []Manifest, size int64, err error) {
	list := s.inlineManifests()
	if s.ManifestList != "" {
		list, size, err = readStored(ctx, f, s.ManifestList, func(data []byte) ([]*manifest.Manifest, error) {
			return readList(data, s)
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
		files, counted := m.listed.LiveFiles()
		if !counted {
			return nil
		}
		listed += files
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

// StoredFiles reads the live files of a manifest, and its size. With an error, it returns what it could read.
func (f *Files) StoredFiles(ctx context.Context, m Manifest) ([]Stored, int64, error) {
	ctx, scope, done := f.scope(ctx)
	defer done()
	if err := scope.account.Take(ctx, memoryToRead(m.listed)); err != nil {
		return nil, 0, err
	}
	defer scope.account.Release(memoryToRead(m.listed))
	return readStored(ctx, f, m.Location(), func(data []byte) (files []Stored, _ error) {
		for e, err := range manifest.Read(data, m.listed, nil, manifest.Paths) {
			if err != nil {
				return files, err
			}
			if e.IsLive() {
				files = append(files, Stored{e.Path, e.FileBytes, e.IsData()})
			}
		}
		return files, nil
	})
}
