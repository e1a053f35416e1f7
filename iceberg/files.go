package iceberg

import (
	"container/list"
	"context"
	"hash/maphash"
	"math"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/iceberg/cached"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

const (
	maxFileBytes   = 256 << 20
	fileCacheBytes = 96 << 20
	parallelFiles  = 8
)

// Files reads and writes the files that describe tables. Those never change, so it caches them parsed.
type Files struct {
	warehouse *warehouse.Warehouse
	cache     cached.Map[any, cachedFile]
	written   *writtenFiles
	fence     Fence
	budget    *memory.Budget
	// seeds hash the identities of files.
	seeds [2]maphash.Seed

	// A stage holds new files in memory, on top of what it was made from.
	under  *Files
	staged map[string]stagedFile
}

type cachedFile struct {
	parsed any
	weight int
}

type stagedFile struct {
	data []byte
	// parsed is nil unless the writer had the parsed form at hand.
	parsed   any
	previous string
}

// NewFiles returns the files of a warehouse. They are safe for concurrent use, and read-only.
func NewFiles(w *warehouse.Warehouse) *Files {
	return &Files{
		warehouse: w,
		written:   &writtenFiles{byLocation: map[string]*list.Element{}},
		cache: otter.Must(&otter.Options[any, cachedFile]{
			MaximumWeight: fileCacheBytes,
			Weigher:       func(_ any, c cachedFile) uint32 { return uint32(min(c.weight, math.MaxUint32)) },
		}),
		budget: memory.NewBudget(memory.DefaultLimit),
		seeds:  [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
	}
}

// WithBudget returns the same files, whose readers share that budget.
func (f *Files) WithBudget(budget *memory.Budget) *Files {
	files := *f
	files.budget = budget
	return &files
}

// Fence refuses a manifest or manifest list that the table with that UUID has no business naming.
type Fence func(ctx context.Context, uuid, location string) error

// Fenced returns the same files, whose manifests are opened for a table only if the fence allows it.
func (f *Files) Fenced(fence Fence) *Files {
	fenced := *f
	fenced.fence = fence
	return &fenced
}

// Warehouse returns where the files are kept.
func (f *Files) Warehouse() *warehouse.Warehouse { return f.warehouse }

// Stage returns a view of f that one goroutine can write to. What it writes
// stays in memory, and is seen by no one else, until Flush.
func (f *Files) Stage() *Files {
	stage := *f
	stage.under, stage.staged = f, map[string]stagedFile{}
	return &stage
}

// Flush makes the stage's own files durable.
func (f *Files) Flush(ctx context.Context) error {
	write := func(location string, file stagedFile) error {
		err := f.warehouse.Write(ctx, location, file.data)
		if document, ok := file.parsed.(document); ok && err == nil {
			f.written.add(writtenFile{document, location, file.previous})
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelFiles)
	defer clear(f.staged)
	for location, file := range f.staged {
		if len(f.staged) == 1 {
			return write(location, file)
		}
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return write(location, file)
		})
	}
	return group.Wait()
}

func (f *Files) put(location string, file stagedFile) error {
	err := f.warehouse.Check(location)
	if err == nil {
		f.staged[location] = file
	}
	return err
}

// IsStaged reports whether a file has been written to the stage, and so is not in the warehouse yet.
func (f *Files) IsStaged(location string) bool {
	_, staged := f.findStaged(location)
	return staged
}

func (f *Files) findStaged(location string) (stagedFile, bool) {
	for stage := f; stage != nil; stage = stage.under {
		if file, ok := stage.staged[location]; ok {
			return file, true
		}
	}
	return stagedFile{}, false
}

// uncached is the weight of a file that is not to be cached.
const uncached = -1

// load returns the file at location as parse reads it, cached under key.
func load[T any](ctx context.Context, f *Files, location string, key any, parse func([]byte) (value T, weight int, err error)) (value T, err error) {
	file, staged := f.findStaged(location)
	if !staged {
		file.parsed = f.written.get(location)
	}
	if !staged && file.parsed == nil {
		cached, _ := f.cache.GetIfPresent(key)
		file.parsed = cached.parsed
	}
	if value, ok := file.parsed.(T); ok {
		return value, nil
	}
	if !staged {
		if file.data, err = f.warehouse.Read(ctx, location, maxFileBytes); err != nil {
			return value, err
		}
	}
	value, weight, err := parse(file.data)
	if err != nil {
		return value, fault.BadRequest.Errorf("%s: %w", location, err)
	}
	if !staged && weight != uncached {
		f.cache.Set(key, cachedFile{value, weight})
	}
	return value, nil
}

// Unreadable reports whether err is the fault of a file (missing, malformed, or
// outside the allowed locations), so that trying again would not help.
func Unreadable(err error) bool {
	kind := fault.KindOf(err)
	return err != nil && (kind == fault.NotFound || kind == fault.BadRequest)
}
