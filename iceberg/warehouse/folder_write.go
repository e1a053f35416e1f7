package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"

	"gocloud.dev/blob/driver"
)

// Engines run as other users, so only the umask narrows these.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// makeFolder opens the named folder, made if need be, once its path is on disk. key is what must fit in it.
func (b *folderBucket) makeFolder(name, key string) (folder *os.Root, err error) {
	open := func(top *os.Root) (err error) {
		folder, err = b.durable.open(top, name)
		return err
	}
	err = b.within(key, open)
	if errors.Is(err, fs.ErrNotExist) {
		// The root itself is missing.
		b.durable.forgetAll()
		if err = os.MkdirAll(b.path, folderMode); err == nil {
			err = b.within(key, open)
		}
	}
	return folder, markImpossible(err)
}

// NewTypedWriter implements driver.Bucket.
func (b *folderBucket) NewTypedWriter(
	ctx context.Context, key, _ string, _ *driver.WriterOptions,
) (driver.Writer, error) {
	folder, err := b.makeFolder(path.Dir(key), key)
	if err != nil {
		return nil, err
	}
	// The draft's name is short, so that it fits wherever the final name does.
	w := &fileWriter{ctx: ctx, folder: folder, name: path.Base(key), draftName: "." + rand.Text() + ".tmp"}
	if w.draft, err = folder.OpenFile(w.draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return w, nil
}

// fileWriter fills a draft, which takes the final name only when it is whole and on disk.
type fileWriter struct {
	ctx       context.Context
	folder    *os.Root
	name      string
	draftName string
	draft     *os.File
	writeErr  error
}

func (w *fileWriter) Write(data []byte) (int, error) {
	n, err := w.draft.Write(data)
	w.writeErr = errors.Join(w.writeErr, err)
	return n, err
}

func (w *fileWriter) Close() error {
	defer func() { _ = w.folder.Close() }()
	err := errors.Join(w.writeErr, w.ctx.Err())
	if err == nil {
		err = w.draft.Sync()
	}
	if err = errors.Join(err, w.draft.Close()); err == nil {
		err = markImpossible(w.folder.Rename(w.draftName, w.name))
	}
	if err != nil {
		return errors.Join(err, w.folder.Remove(w.draftName))
	}
	return syncFolder(w.folder.Open, ".")
}
