package warehouse

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"gocloud.dev/blob/driver"
)

// Attributes implements driver.Bucket.
func (b *folderBucket) Attributes(_ context.Context, key string) (*driver.Attributes, error) {
	var info fs.FileInfo
	err := b.within(key, func(top *os.Root) (err error) {
		info, err = top.Stat(key)
		return err
	})
	if err != nil {
		return nil, markNoFile(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errNoFile
	}
	return &driver.Attributes{Size: info.Size(), ModTime: info.ModTime()}, nil
}

// NewRangeReader implements driver.Bucket.
func (b *folderBucket) NewRangeReader(
	_ context.Context, key string, offset, length int64, _ *driver.ReaderOptions,
) (driver.Reader, error) {
	var file *os.File
	err := b.within(key, func(top *os.Root) (err error) {
		// Without O_NONBLOCK, opening a FIFO waits for a writer.
		file, err = top.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return nil, markNoFile(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNoFile
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if length < 0 {
		length = math.MaxInt64
	}
	return &fileReader{
		Reader:     io.NewSectionReader(file, offset, length),
		Closer:     file,
		attributes: driver.ReaderAttributes{Size: info.Size(), ModTime: info.ModTime()},
	}, nil
}

type fileReader struct {
	io.Reader
	io.Closer
	attributes driver.ReaderAttributes
}

func (r *fileReader) Attributes() *driver.ReaderAttributes { return &r.attributes }
func (*fileReader) As(any) bool                            { return false }
