package cloud

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"

	"github.com/icefork/icefork/iceberg/warehouse"
)

// objects is one bucket of one cloud. Each call is one request.
type objects interface {
	get(ctx context.Context, key string) (body io.ReadCloser, size int64, err error)
	size(ctx context.Context, key string) (int64, error)
	put(ctx context.Context, key string, data []byte) error
	remove(ctx context.Context, key string) error
	list(ctx context.Context, prefix, token string, limit int) (*driver.ListPage, error)
	// diagnose says what an error of the other methods means, and in the cloud's own words if it has any.
	diagnose(err error) (_ trouble, words string)
	clientSettings() map[string]string
	io.Closer
}

type trouble int

const (
	otherTrouble trouble = iota
	noObject
	noBucket
	refused
)

// bucket is the gocloud driver of all three clouds. gocloud's own do not fit.
// They escape keys, which engines do not. They upload even a small file through
// megabytes of buffer. And they report a missing bucket, a refusal or a failed
// DNS look-up as a missing object, which GC must be able to believe.
type bucket struct{ objects }

func (b bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	trouble, words := b.diagnose(err)
	switch trouble {
	case noBucket:
		words = "the bucket does not exist; create it, or correct its name"
	case refused:
		words = fmt.Sprintf("the storage refused the server's credentials (%s); check them and their permissions", words)
	}
	return warehouse.CloudError{Explanation: words, Cause: err}
}

// ErrorCode implements driver.Bucket.
func (b bucket) ErrorCode(err error) gcerrors.ErrorCode {
	if trouble, _ := b.diagnose(err); trouble == noObject {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

// Attributes implements driver.Bucket.
func (b bucket) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	size, err := b.size(ctx, key)
	return &driver.Attributes{Size: size}, b.explain(err)
}

// Delete implements driver.Bucket.
func (b bucket) Delete(ctx context.Context, key string, _ *driver.DeleteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.explain(b.remove(ctx, key))
}

// ListPaged implements driver.Bucket, without a delimiter.
func (b bucket) ListPaged(ctx context.Context, options *driver.ListOptions) (*driver.ListPage, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	limit := 1000
	if options.PageSize > 0 {
		limit = options.PageSize
	}
	page, err := b.list(ctx, options.Prefix, string(options.PageToken), limit)
	return page, b.explain(err)
}

// NewRangeReader implements driver.Bucket, for whole objects.
func (b bucket) NewRangeReader(ctx context.Context, key string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	if offset != 0 || length >= 0 {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	body, size, err := b.get(ctx, key)
	if err == nil && size < 0 {
		err = errors.Join(errors.New("the storage did not say how long the file is"), body.Close())
	}
	if err != nil {
		cancel()
		return nil, b.explain(err)
	}
	return &reader{body, cancel, driver.ReaderAttributes{Size: size}}, nil
}

type reader struct {
	io.ReadCloser
	cancel     context.CancelFunc
	attributes driver.ReaderAttributes
}

func (r *reader) Close() error {
	defer r.cancel()
	return r.ReadCloser.Close()
}

func (r *reader) Attributes() *driver.ReaderAttributes { return &r.attributes }
func (*reader) As(any) bool                            { return false }

// NewTypedWriter implements driver.Bucket.
func (b bucket) NewTypedWriter(ctx context.Context, key, _ string, _ *driver.WriterOptions) (driver.Writer, error) {
	return &writer{ctx: ctx, bucket: b, key: key}, nil
}

// writer sends the file in one request, when it is closed.
type writer struct {
	bytes.Buffer
	ctx    context.Context
	bucket bucket
	key    string
}

func (w *writer) Close() error {
	ctx, cancel := context.WithTimeout(w.ctx, callTimeout)
	defer cancel()
	return w.bucket.explain(w.bucket.put(ctx, w.key, w.Bytes()))
}

// The driver interface also asks for what a Warehouse never does with a bucket.

func (bucket) As(any) bool             { return false }
func (bucket) ErrorAs(error, any) bool { return false }

func (bucket) Copy(context.Context, string, string, *driver.CopyOptions) error {
	return errors.ErrUnsupported
}

func (bucket) SignedURL(context.Context, string, *driver.SignedURLOptions) (string, error) {
	return "", errors.ErrUnsupported
}
