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

// makeFolder opens the named folder. It creates the folder if needed, and syncs its path. It fails if the path of key
// is too long.
func (b *folderBucket) makeFolder(name, key string) (folder *os.Root, err error) {
	open := func(top *os.Root) (err error) {
		folder, err = b.durable.open(top, name)
		return err
	}
	err = b.within(key, open)
	if errors.Is(err, fs.ErrNotExist) {
		// The root itself is missing.
		b.durable.forgetAll()
		if err := os.MkdirAll(b.path, folderMode); err != nil {
			return nil, markImpossible(err)
		}
		err = b.within(key, open)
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
	// The temporary name is short, so that it fits wherever the final name does.
	w := &fileWriter{ctx: ctx, folder: folder, name: path.Base(key), tempName: "." + rand.Text() + ".tmp"}
	if w.temp, err = folder.OpenFile(w.tempName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return w, nil
}

// fileWriter writes a temporary file, and renames it only when it is complete and synced.
type fileWriter struct {
	ctx      context.Context
	folder   *os.Root
	name     string
	tempName string
	temp     *os.File
	writeErr error
}

func (w *fileWriter) Write(data []byte) (int, error) {
	n, err := w.temp.Write(data)
	w.writeErr = errors.Join(w.writeErr, err)
	return n, err
}

func (w *fileWriter) Close() error {
	defer func() { _ = w.folder.Close() }()
	if err := w.syncAndRename(); err != nil {
		return errors.Join(err, w.folder.Remove(w.tempName))
	}
	return syncFolder(w.folder.Open, ".")
}

func (w *fileWriter) syncAndRename() error {
	if err := errors.Join(w.writeErr, w.ctx.Err()); err != nil {
		return errors.Join(err, w.temp.Close())
	}
	if err := w.temp.Sync(); err != nil {
		return errors.Join(err, w.temp.Close())
	}
	if err := w.temp.Close(); err != nil {
		return err
	}
	return markImpossible(w.folder.Rename(w.tempName, w.name))
}
