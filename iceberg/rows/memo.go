package rows

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
)

// maxMemoBytes bounds what a request remembers. That lies outside the memory budget, since the request waits for locks.
const maxMemoBytes = 256 << 20

// memo holds results by the fingerprint of all that they depend on. It is safe for concurrent use.
type memo struct {
	mu      sync.Mutex
	results map[Hash]any
	bytes   int
}

func recall[T any](m *memo, key Hash) (result T, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result, found = m.results[key].(T)
	return result, found
}

func (m *memo) remember(key Hash, result any, bytes int) {
	const bytesPerResult = 100
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes+bytes > maxMemoBytes {
		return
	}
	m.results[key] = result
	m.bytes += bytesPerResult + bytes
}

// fingerprint hashes the inputs of a read.
type fingerprint struct{ *xxh3.Hasher }

func (r *Reader) fingerprint(parts ...any) fingerprint {
	f := fingerprint{xxh3.NewSeed(r.seed)}
	f.add(parts...)
	return f
}

func (f fingerprint) add(parts ...any) { fmt.Fprintf(f, "%#v", parts) }

func (f fingerprint) sum() Hash {
	sum := f.Sum128()
	return Hash{Hi: sum.Hi, Lo: sum.Lo}
}

func (f fingerprint) addVersion(v *version) {
	f.add(v.table.UUID, v.table.Properties[iceberg.NameMappingProperty])
	for _, fields := range [][]*datafile.Field{v.columns, v.compared, v.key} {
		f.addFields(fields)
	}
}

func (f fingerprint) addFields(fields []*datafile.Field) {
	f.add(len(fields))
	for _, field := range fields {
		f.add(field.ID, field.Name, field.TypeName, field.Seed, fmt.Sprint(field.Initial))
		f.addFields(field.Children)
	}
}

// addTask takes a nil task.
func (f fingerprint) addTask(task *scan.Task) {
	if task == nil {
		f.add(nil)
		return
	}
	f.add(task.File.Path, len(task.Deletes))
	for _, deletes := range task.Deletes {
		f.add(deletes.ID())
	}
}

func (f fingerprint) addLocations(locations []Location) {
	numbers := map[*liveFile]uint32{nil: 0}
	var encoded [8]byte
	f.add(len(locations))
	for _, l := range locations {
		if _, known := numbers[l.file]; !known {
			numbers[l.file] = uint32(len(numbers))
			f.addVersion(l.file.version)
			f.addTask(l.file.Task)
		}
		binary.LittleEndian.PutUint64(encoded[:], uint64(numbers[l.file])<<32|uint64(l.position))
		_, _ = f.Write(encoded[:]) // a hash cannot fail
	}
}

// WriteOnce is Write, which reuses the files that an earlier attempt wrote for the same edit.
func (r *Reader) WriteOnce(
	ctx context.Context, batch *tableio.Batch, t *iceberg.Table, edit Edit, options WriteOptions,
) (manifest.Change, error) {
	const bytesPerFile = 4 << 10
	schema, err := t.Schema().MarshalJSON()
	if err != nil {
		return manifest.Change{}, err
	}
	inputs := r.fingerprint("write", t.UUID, t.FormatVersion, t.DefaultSpecID, t.Properties, t.Location, string(schema))
	inputs.addEdit(edit)
	if change, found := recall[manifest.Change](r.memo, inputs.sum()); found {
		return change, nil
	}
	change, err := r.Write(ctx, batch, t, edit, options)
	// Staged files end with their batch.
	if err == nil && !options.InMemory {
		r.memo.remember(inputs.sum(), change, bytesPerFile*(len(change.Add)+len(change.Remove)))
	}
	return change, err
}

func (f fingerprint) addEdit(edit Edit) {
	f.add(edit.MayReuseFiles, edit.SharedRowIDs)
	f.addLocations(edit.Remove)
	f.addLocations(edit.RemovedElsewhere)
	f.addLocations(sourcesOf(edit.Add))
	f.addLocations(replacedBy(edit.Add))
	for i, row := range edit.Add {
		if row.Keeps != nil {
			f.add(i, row.Keeps)
		}
	}
	// A change names the files that it removes by their manifests, which an append may merge.
	for _, task := range tasksOf(edit.Remove) {
		for _, file := range append([]*manifest.Entry{task.File}, task.Deletes...) {
			f.add(file.Manifest.Path, file.Sequence)
		}
	}
}
