package rows

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec/fault"
)

// rewriteBytes bounds the size of the files that are being rewritten at one time.
const rewriteBytes = 2 * maxFileBytes

// removal is the rows to take out of one data file.
type removal struct {
	*liveFile
	positions *roaring64.Bitmap
}

func removalsOf(locations []Location) (removals []*removal, err error) {
	byPath := map[string]*removal{}
	for _, l := range locations {
		file := l.file.File
		r := byPath[file.Path]
		if r == nil {
			r = &removal{l.file, roaring64.New()}
			byPath[file.Path], removals = r, append(removals, r)
		}
		if r.version == l.file.version && (r.File.Manifest.Path != file.Manifest.Path || r.File.Position != file.Position) {
			return nil, fault.BadRequest.Errorf("the table lists %.400q twice, so its rows cannot be told apart: "+
				"have an engine rewrite the file", file.Path)
		}
		r.positions.Add(uint64(l.position))
	}
	return removals, nil
}

func (w *writer) copiesOnWrite() bool {
	mergesOnRead := w.InMemory || strings.EqualFold(w.table.Properties["write.merge.mode"], "merge-on-read")
	return w.table.FormatVersion == 1 || !mergesOnRead
}

func (w *writer) removeRows(ctx context.Context, removals []*removal) error {
	rewrites := semaphore.NewWeighted(rewriteBytes)
	return inParallel(ctx, len(removals), parallelFiles, func(ctx context.Context, i int) error {
		return w.removeFrom(ctx, removals[i], rewrites)
	})
}

func (w *writer) removeFrom(ctx context.Context, r *removal, rewrites *semaphore.Weighted) error {
	remaining, err := w.deletesAfter(ctx, r)
	if err != nil {
		return err
	}
	survives, err := w.hasLiveRows(ctx, r.liveFile, remaining)
	switch {
	case err != nil:
		return err
	case !survives:
		w.removeFile(r.File)
		w.removeOwnDeletes(r.liveFile)
		return nil
	case w.copiesOnWrite():
		w.removeFile(r.File)
		w.removeOwnDeletes(r.liveFile)
		return w.rewrite(ctx, r.liveFile, remaining, rewrites)
	case w.table.FormatVersion == 2:
		return w.writePositionDeletes(ctx, r)
	}
	w.removeOwnDeletes(r.liveFile)
	return w.writeVector(ctx, &removal{r.liveFile, remaining.positions})
}

// deletesAfter returns the deletes of a file, with the removed rows among them.
func (w *writer) deletesAfter(ctx context.Context, r *removal) (*deletes, error) {
	d, err := w.deletesOf(ctx, r.table, r.Task)
	if err != nil {
		return nil, err
	}
	if d.positions.Intersects(r.positions) {
		return nil, fmt.Errorf("a row that is to be removed from %.400q is deleted already", r.File.Path)
	}
	d.positions.Or(r.positions)
	return d, nil
}

// hasLiveRows never takes the manifest's word that a file has no row left.
func (w *writer) hasLiveRows(ctx context.Context, live *liveFile, d *deletes) (found bool, err error) {
	if len(d.equality) == 0 && int64(d.positions.GetCardinality()) < live.File.Rows {
		return true, nil
	}
	file, err := w.open(ctx, live.table, live.File, d.fields())
	if err != nil {
		return false, err
	}
	defer file.close()
	err = file.readInOrder(ctx, func(_, _ int64) bool { return !found }, func(b *batch) error {
		isLive, err := d.live(b)
		found = slices.Contains(isLive, true)
		return err
	})
	return found, err
}

// removeOwnDeletes removes the position deletes that apply to no other data file.
func (w *writer) removeOwnDeletes(live *liveFile) {
	path := []byte(live.File.Path)
	for _, e := range live.Deletes {
		paths := e.Column(filePathID)
		isOwn := e.ReferencedFile == live.File.Path || bytes.Equal(paths.Lower, path) && bytes.Equal(paths.Upper, path)
		if e.Content == manifest.PositionDeletes && isOwn {
			w.removeFile(e)
		}
	}
}

// rewrite copies the live rows of a file, in their order, to new files of the same partition.
func (w *writer) rewrite(ctx context.Context, live *liveFile, d *deletes, rewrites *semaphore.Weighted) error {
	layout, err := w.dataLayout()
	if err != nil {
		return err
	}
	weight := min(max(0, live.File.Bytes), maxFileBytes)
	if err := rewrites.Acquire(ctx, weight); err != nil {
		return err
	}
	defer rewrites.Release(weight)
	file, err := w.open(ctx, live.table, live.File, slices.Concat(live.columns, d.fields(), layout.lineage))
	if err != nil {
		return err
	}
	defer file.close()
	out := w.newFileWriter(layout, live.File.Partition)
	err = file.readInOrder(ctx, allPositions, func(b *batch) error {
		_, rows, err := differingRows(b, nil, nil, d)
		if err != nil || len(rows) == 0 {
			return err
		}
		arrays, err := layout.convert(b, live.columns, rows)
		if err != nil {
			return err
		}
		for _, f := range layout.lineage {
			numbers, err := b.lineage(f, rows)
			if err != nil {
				return err
			}
			arrays = append(arrays, lineageArray(numbers))
		}
		return out.write(ctx, layout.record(arrays))
	})
	if err != nil {
		return err
	}
	return out.finish(ctx)
}
