package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
)

// WriteOptions says where the files of an edit go.
type WriteOptions struct {
	// InMemory only stages the files in the batch. Call Write within a Scope that lasts as long as they are needed.
	InMemory bool
}

// writer is what the goroutines of one Write share.
type writer struct {
	*call
	WriteOptions
	// target is where new files go.
	target *tableio.Files
	table  *iceberg.Table
	// dataLayout fails for a table with a column that cannot be written, which only matters once a row is.
	dataLayout func() (*layout, error)
	stem       string
	fileCount  atomic.Int64

	mu     sync.Mutex
	change manifest.Change
	staged map[string][]byte
}

// Write carries out an edit of t, and returns the files to add to its current snapshot and to remove from it. The
// change also holds for a later snapshot that has only gained data files.
//
// New files go to the warehouse at once. If the change is never committed, nothing lists them and GC deletes them.
func (r *Reader) Write(
	ctx context.Context, batch *tableio.Batch, t *iceberg.Table, edit Edit, options WriteOptions,
) (manifest.Change, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	w := c.newWriter(batch.Files, t, options)
	if err := w.write(ctx, edit); err != nil {
		return manifest.Change{}, err
	}
	// Until now, other goroutines were reading the batch.
	for location, data := range w.staged {
		if err := batch.PutData(location, data); err != nil {
			return manifest.Change{}, err
		}
	}
	slices.SortFunc(w.change.Add, func(a, b manifest.Addition) int { return strings.Compare(a.Path, b.Path) })
	return w.change, nil
}

func (c *call) newWriter(target *tableio.Files, t *iceberg.Table, options WriteOptions) *writer {
	return &writer{
		call: c, WriteOptions: options, target: target, table: t, stem: t.DataFolder() + "/" + uuid.NewString(),
		dataLayout: sync.OnceValues(func() (*layout, error) { return dataLayoutOf(t) }), staged: map[string][]byte{},
	}
}

func (w *writer) write(ctx context.Context, edit Edit) error {
	removals, err := removalsOf(edit.Remove)
	if err != nil {
		return err
	}
	added, err := w.pairByRowID(ctx, edit)
	if err != nil {
		return err
	}
	if edit.MayReuseFiles {
		if added, err = w.reuseFiles(ctx, added); err != nil {
			return err
		}
	}
	if err := w.admit(w.tasksToCopy(removals, added)); err != nil {
		return err
	}
	if err := w.addRows(ctx, added); err != nil {
		return err
	}
	return w.removeRows(ctx, removals)
}

func (w *writer) tasksToCopy(removals []*removal, added []NewRow) (tasks []*scan.Task) {
	files := map[*liveFile]bool{}
	for _, row := range added {
		files[row.From.file] = true
	}
	for file := range files {
		tasks = append(tasks, file.Task)
	}
	if w.copiesOnWrite() {
		for _, r := range removals {
			tasks = append(tasks, r.Task)
		}
	}
	return tasks
}

// store puts a new file in the data folder, and returns its location. Partition folders would need escaping that
// differs between stores, and no reader needs them.
func (w *writer) store(ctx context.Context, suffix string, data []byte) (string, error) {
	location := fmt.Sprintf("%s-%05d%s", w.stem, w.fileCount.Add(1), suffix)
	if err := w.target.CheckPath(ctx, w.table, location); err != nil {
		return "", err
	}
	if !w.InMemory {
		return location, w.target.Warehouse().Write(ctx, location, data)
	}
	if err := w.account.Take(ctx, int64(cap(data))); err != nil {
		return "", err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.staged[location] = data
	return location, nil
}

func (w *writer) addFile(a manifest.Addition) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.change.Add = append(w.change.Add, a)
}

func (w *writer) removeFile(e *manifest.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.change.Remove = append(w.change.Remove, &e.File)
}
