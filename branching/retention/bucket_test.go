package retention_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg/warehouse"
)

const bucketRoot = "abfss://lake@account.dfs.core.windows.net"

var errRefused = errors.New("the test refused this request")

// bucket is object storage in memory, which can refuse requests and store a file under another name.
type bucket struct {
	driver.Bucket
	rename func(key string) string
	// versioned gives every folder an old version of a file.
	versioned bool

	mu      sync.Mutex
	objects map[string][]byte
	refuses func(action, key string) bool
}

// bucketLake is newLake in a bucket.
func bucketLake(t *testing.T, rename func(string) string) (*lake, *bucket) {
	b := &bucket{rename: rename, objects: map[string][]byte{}}
	open := func(context.Context, string, string) (*blob.Bucket, error) { return blob.NewBucket(b), nil }
	files, err := warehouse.OpenWith(t.Context(), open, bucketRoot, nil)
	require.NoError(t, err)
	l := withCollector(laketest.OpenOn(t, t.TempDir(), files, time.Now))
	l.Engine.WriteFile = func(location string, data []byte) error { return b.put(keyOf(location), data) }
	l.Engine.ReadFile = func(location string) ([]byte, error) { return b.get("read", keyOf(location)) }
	l.CreateNamespace("main", "sales")
	l.CreateTable("main", orders, 2, "month")
	l.Write("main", laketest.AddIn(1, 1, 2), laketest.AddIn(2, 3, 4))
	return l, b
}

func keyOf(location string) string { return strings.TrimPrefix(location, bucketRoot+"/") }

func (b *bucket) refuse(which func(action, key string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refuses = which
}

// refuseOnce refuses the first request of each action on each key.
func (b *bucket) refuseOnce() {
	seen := map[string]bool{}
	b.refuse(func(action, key string) bool {
		again := seen[action+key]
		seen[action+key] = true
		return !again && !strings.Contains(key, ".icefork")
	})
}

func (b *bucket) request(action, key string, do func(stored string) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refuses != nil && b.refuses(action, key) {
		return errRefused
	}
	return do(b.rename(key))
}

func (b *bucket) has(location string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, found := b.objects[b.rename(keyOf(location))]
	return found
}

func (b *bucket) put(key string, data []byte) error {
	return b.request("write", key, func(stored string) error {
		b.objects[stored] = data
		return nil
	})
}

func (b *bucket) get(action, key string) (data []byte, err error) {
	err = b.request(action, key, func(stored string) error {
		var found bool
		if data, found = b.objects[stored]; !found {
			return fs.ErrNotExist
		}
		return nil
	})
	return data, err
}

func (b *bucket) Attributes(_ context.Context, key string) (*driver.Attributes, error) {
	data, err := b.get("size", key)
	return &driver.Attributes{Size: int64(len(data))}, err
}

func (b *bucket) Delete(_ context.Context, key string, _ *driver.DeleteOptions) error {
	return b.request("delete", key, func(stored string) error {
		delete(b.objects, stored)
		return nil
	})
}

// ListPaged gives short pages, so that a listing can fail midway.
func (b *bucket) ListPaged(_ context.Context, options *driver.ListOptions) (*driver.ListPage, error) {
	const pageSize = 12
	page, after := &driver.ListPage{}, string(options.PageToken)
	return page, b.request("list", options.Prefix+after, func(string) error {
		for _, key := range slices.Sorted(maps.Keys(b.objects)) {
			if len(page.Objects) == pageSize {
				page.NextPageToken = []byte(page.Objects[pageSize-1].Key)
				break
			}
			if strings.HasPrefix(key, options.Prefix) && key > after {
				page.Objects = append(page.Objects, &driver.ListObject{
					Key: key, Size: int64(len(b.objects[key])), ModTime: time.Unix(1, 0),
				})
			}
		}
		return nil
	})
}

func (b *bucket) NewRangeReader(
	_ context.Context, key string, _, _ int64, _ *driver.ReaderOptions,
) (driver.Reader, error) {
	data, err := b.get("read", key)
	return bucketReader{io.NopCloser(bytes.NewReader(data)), int64(len(data))}, err
}

func (b *bucket) NewTypedWriter(_ context.Context, key, _ string, _ *driver.WriterOptions) (driver.Writer, error) {
	return &bucketWriter{bucket: b, key: key}, nil
}

func (*bucket) ErrorCode(err error) gcerrors.ErrorCode {
	if errors.Is(err, fs.ErrNotExist) {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

func (b *bucket) As(target any) bool {
	versioned, ok := target.(*warehouse.Versioned)
	if ok && b.versioned {
		*versioned = b
	}
	return ok && b.versioned
}

func (*bucket) OldVersions(_ context.Context, prefix, _ string) (keys []string, next string, err error) {
	return []string{prefix + "deleted.parquet"}, "", nil
}

func (*bucket) Close() error { return nil }

type bucketReader struct {
	io.ReadCloser
	size int64
}

func (r bucketReader) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: r.size}
}

func (bucketReader) As(any) bool { return false }

type bucketWriter struct {
	bytes.Buffer
	bucket *bucket
	key    string
}

func (w *bucketWriter) Close() error { return w.bucket.put(w.key, w.Bytes()) }
