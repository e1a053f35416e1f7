package tableio

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec/fault"
)

// indexedFile stands for a live file in 40 bytes, so that two snapshots of a million files can be compared.
type indexedFile struct {
	// id is a hash of the file's identity. Its seeds are secret, so no writer can make two files collide.
	id [2]uint64
	numbers
	// The file is entry number position of manifest number manifest.
	manifest, position int32
}

// numbers are what a table, rather than its writer, gives a file.
type numbers struct {
	sequence int64
	// firstRowID is negative for a file without row ids.
	firstRowID int64
}

func numbersOf(file *manifest.File) numbers {
	if file.FirstRowID == nil {
		return numbers{file.Sequence, -1}
	}
	return numbers{file.Sequence, *file.FirstRowID}
}

const indexedFileBytes = 40

// indexKey is the cache key of a manifest's live files.
type indexKey listing

func compareIDs(a, b indexedFile) int {
	if a.id[0] != b.id[0] {
		return cmp.Compare(a.id[0], b.id[0])
	}
	return cmp.Compare(a.id[1], b.id[1])
}

func comparePlaces(a, b indexedFile) int {
	return cmp.Or(cmp.Compare(a.manifest, b.manifest), cmp.Compare(a.position, b.position))
}

// index returns the live files of some of t's manifests, in order of id. The caller releases their memory.
func (f *Files) index(
	ctx context.Context, s *scope, t *iceberg.Table, manifests []*manifest.Manifest,
) ([]indexedFile, error) {
	byManifest := map[*manifest.Manifest][]indexedFile{}
	add := func(m *manifest.Manifest, files []indexedFile) error {
		byManifest[m] = files
		return s.account.Take(ctx, int64(len(files))*indexedFileBytes)
	}
	var missing []*manifest.Manifest
	for _, m := range manifests {
		cached, found := f.cache.GetIfPresent(indexKey(listingOf(m)))
		if !found {
			missing = append(missing, m)
			continue
		}
		if err := f.CheckPath(ctx, t, m.Path); err != nil {
			return nil, err
		}
		if err := add(m, cached.parsed.([]indexedFile)); err != nil {
			return nil, err
		}
	}
	for m, err := range f.fetch(ctx, t, missing) {
		if err != nil {
			return nil, err
		}
		files, err := f.indexOne(m)
		if err != nil {
			return nil, err
		}
		if err := add(m.Manifest, files); err != nil {
			return nil, err
		}
	}

	count := 0
	for _, m := range manifests {
		count += len(byManifest[m])
	}
	all := make([]indexedFile, 0, count)
	for i, m := range manifests {
		for _, file := range byManifest[m] {
			file.manifest = int32(i)
			all = append(all, file)
		}
	}
	slices.SortFunc(all, func(a, b indexedFile) int {
		if order := compareIDs(a, b); order != 0 {
			return order
		}
		return comparePlaces(a, b)
	})
	return all, nil
}

func (f *Files) indexOne(m fetchedManifest) ([]indexedFile, error) {
	var files []indexedFile
	for e, err := range m.entries(nil, manifest.Paths) {
		if err != nil {
			return nil, err
		}
		if e.IsLive() {
			files = append(files, indexedFile{id: f.idOf(&e.File), numbers: numbersOf(&e.File), position: e.Position})
		}
	}
	files = slices.Clone(files)
	if _, staged := f.findStaged(m.Path); !staged {
		f.cache.Set(indexKey(listingOf(m.Manifest)), cachedFile{files, len(m.Path) + len(files)*indexedFileBytes})
	}
	return files, nil
}

// visitIndexed reads the entries of some files of an index, in the order of the manifests.
func (f *Files) visitIndexed(
	ctx context.Context, t *iceberg.Table, manifests []*manifest.Manifest, files []indexedFile, p manifest.Projection,
	visit func(*manifest.Entry, indexedFile) error,
) error {
	slices.SortFunc(files, comparePlaces)
	var wanted []*manifest.Manifest
	for i, file := range files {
		if i == 0 || file.manifest != files[i-1].manifest {
			wanted = append(wanted, manifests[file.manifest])
		}
	}
	for m, err := range f.fetch(ctx, t, wanted) {
		if err != nil {
			return err
		}
		current := files[0].manifest
		for e, err := range m.entries(t, p) {
			if err != nil {
				return err
			}
			if e.Position != files[0].position {
				continue
			}
			if f.idOf(&e.File) != files[0].id {
				break
			}
			if err := visit(e, files[0]); err != nil {
				return err
			}
			files = files[1:]
			if len(files) == 0 || files[0].manifest != current {
				break
			}
		}
		if len(files) > 0 && files[0].manifest == current {
			return fault.BadRequest.Errorf("%s has been overwritten since it was first read", m.Path)
		}
	}
	return nil
}

func (f *Files) idOf(file *manifest.File) [2]uint64 {
	return [2]uint64{maphash.Comparable(f.seeds[0], file.ID()), maphash.Comparable(f.seeds[1], file.ID())}
}
