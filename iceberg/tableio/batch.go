package tableio

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec/fault"
)

// Batch is new files on top of the files that it was made from. They stay in memory, where only the batch can read
// them, until Flush. It is safe for concurrent use until then.
type Batch struct{ *Files }

// parallelWrites is high because a merge of many tables has a few small files for each.
const parallelWrites = 128

// stage holds a batch's files by their locations.
type stage struct {
	mu    sync.RWMutex
	files map[string]stagedFile
}

func (s *stage) get(location string) (stagedFile, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	file, found := s.files[location]
	return file, found
}

type stagedFile struct {
	data []byte
	// parsed is nil unless the writer had the parsed form at hand.
	parsed   any
	previous string
}

// NewBatch returns an empty batch.
func (f *Files) NewBatch() *Batch {
	files := *f
	files.under, files.staged = f, &stage{files: map[string]stagedFile{}}
	return &Batch{&files}
}

// Flush makes the batch's own files durable.
func (b *Batch) Flush(ctx context.Context) error {
	write := func(location string, file stagedFile) error {
		err := b.warehouse.Write(ctx, location, file.data)
		if document, ok := file.parsed.(document); ok && err == nil {
			b.written.add(writtenFile{document, location, file.previous})
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	defer clear(b.staged.files)
	for location, file := range b.staged.files {
		if len(b.staged.files) == 1 {
			return write(location, file)
		}
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return write(location, file)
		})
	}
	return group.Wait()
}

// PutData stages a data or delete file.
func (b *Batch) PutData(location string, data []byte) error {
	return b.put(location, stagedFile{data: data})
}

func (b *Batch) put(location string, file stagedFile) error {
	if err := b.warehouse.Check(location); err != nil {
		return err
	}
	b.staged.mu.Lock()
	defer b.staged.mu.Unlock()
	b.staged.files[location] = file
	return nil
}
