package tableio

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec/fault"
)

// Batch is new files on top of the files that it was made from. They stay in memory, where only the batch can read
// them, until Flush. A batch belongs to one goroutine.
type Batch struct{ *Files }

type stagedFile struct {
	data []byte
	// parsed is nil unless the writer had the parsed form at hand.
	parsed   any
	previous string
}

// NewBatch returns an empty batch.
func (f *Files) NewBatch() *Batch {
	files := *f
	files.under, files.staged = f, map[string]stagedFile{}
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
	group.SetLimit(parallelFiles)
	defer clear(b.staged)
	for location, file := range b.staged {
		if len(b.staged) == 1 {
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
	b.staged[location] = file
	return nil
}
