package warehouse

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/icefork/icefork/spec/fault"
)

// Object is a stored file. Its location is canonical.
type Object struct {
	Location string
	Bytes    int64
	Modified time.Time
}

// Size returns the length of the file at location. A missing one is fault.NotFound.
func (w *Warehouse) Size(ctx context.Context, location string) (size int64, err error) {
	w.lookups.Add(1)
	err = w.call(ctx, location, func(ctx context.Context, bucket *blob.Bucket, key string, _ *watchdog) error {
		attributes, err := bucket.Attributes(ctx, key)
		if err == nil {
			size = attributes.Size
		}
		return err
	})
	if errors.Is(err, errNoFile) {
		return 0, fault.NotFound.Errorf("there is no file at %s", quote(location))
	}
	return size, failed("look for", location, err)
}

// Walk visits every regular file beneath a folder, which need not exist. It follows no symbolic link below that.
func (w *Warehouse) Walk(ctx context.Context, folder string, visit func(Object) error) error {
	canonical, err := Canonical(folder)
	if err != nil {
		return err
	}
	return failedToList(folder, w.access(ctx, folder, func(bucket *blob.Bucket, key string) error {
		return walk(ctx, bucket, key, canonical, marked(visit))
	}))
}

// WalkRoot is Walk for the whole warehouse, without the allowed roots.
func (w *Warehouse) WalkRoot(ctx context.Context, visit func(Object) error) error {
	return failedToList(w.Root(), walk(ctx, w.roots[0].bucket, "", w.Root(), marked(visit)))
}

// walk takes an empty key for the top of the bucket.
func walk(ctx context.Context, bucket *blob.Bucket, key, location string, visit func(Object) error) error {
	var local *folderBucket
	if bucket.As(&local) {
		return local.within(key, func(top *os.Root) error { return walkFolder(ctx, top, cmp.Or(key, "."), location, visit) })
	}
	if key != "" {
		key += "/"
	}
	return walkBucket(ctx, bucket, key, location, visit)
}

// walkBucket passes over the objects that no location names, such as the markers of folders, which end in a slash.
func walkBucket(ctx context.Context, bucket *blob.Bucket, prefix, location string, visit func(Object) error) error {
	listing := bucket.List(&blob.ListOptions{Prefix: prefix})
	for {
		// After a failure the listing asks for the same page again, so no object is visited twice.
		var listed *blob.ListObject
		err := retry(ctx, func(ctx context.Context, _ *watchdog) (err error) {
			listed, err = listing.Next(ctx)
			return err
		})
		// A cut connection is an EOF too, but a wrapped one.
		if err == io.EOF { //nolint:errorlint // see above
			return nil
		}
		if err != nil {
			return err
		}
		object := Object{location + "/" + strings.TrimPrefix(listed.Key, prefix), listed.Size, listed.ModTime}
		if canonical, _ := Canonical(object.Location); canonical != object.Location {
			continue
		}
		if err := visit(object); err != nil {
			return err
		}
	}
}

// walkFolder reads a folder in runs, so that a million files in one take no more memory than a thousand.
func walkFolder(ctx context.Context, parent *os.Root, name, location string, visit func(Object) error) error {
	folder, err := openFolder(parent.OpenRoot, name)
	if err != nil {
		return unlessMissing(err)
	}
	defer func() { _ = folder.Close() }()
	listing, err := folder.Open(".")
	if err != nil {
		return unlessMissing(err)
	}
	defer func() { _ = listing.Close() }()
	for ctx.Err() == nil {
		const run = 1000
		names, err := listing.Readdirnames(run)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, name := range names {
			if err != nil {
				break
			}
			var info fs.FileInfo
			switch info, err = folder.Lstat(name); {
			case err != nil:
				err = unlessMissing(err)
			case info.IsDir():
				err = walkFolder(ctx, folder, name, location+"/"+name, visit)
			case info.Mode().IsRegular():
				err = visit(Object{location + "/" + name, info.Size(), info.ModTime()})
			}
		}
		if err != nil {
			return unlessMissing(err)
		}
	}
	return ctx.Err()
}

func unlessMissing(err error) error {
	if errors.Is(markNoFile(err), errNoFile) {
		return nil
	}
	return err
}

// Delete removes the file at location, if there is one.
// It leaves the folder, into which an engine may be about to write.
func (w *Warehouse) Delete(ctx context.Context, location string) error {
	err := w.call(ctx, location, func(ctx context.Context, bucket *blob.Bucket, key string, _ *watchdog) error {
		return bucket.Delete(ctx, key)
	})
	if errors.Is(err, errNoFile) {
		return nil
	}
	return failed("delete", location, err)
}

// RealFolder returns where a canonical folder, which ends in a slash, leads through symbolic links.
// One outside the roots is left as it is.
func (w *Warehouse) RealFolder(folder string) string {
	holder, key, err := w.locate(folder)
	if err != nil || !holder.isLocal() {
		return folder
	}
	if holder, key, ok := w.locateThroughLinks(holder, key); ok {
		return strings.TrimSuffix(holder.location, "/") + "/" + key + "/"
	}
	return folder
}
