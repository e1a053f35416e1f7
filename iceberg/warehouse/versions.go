package warehouse

import (
	"context"

	"gocloud.dev/blob"
)

// Versioned is a bucket that may keep objects after they are deleted or overwritten. A blob.Bucket's As gives it.
type Versioned interface {
	// OldVersions makes one request, for a page of keys that have such a version. The first and last tokens are empty.
	OldVersions(ctx context.Context, prefix, token string) (keys []string, next string, err error)
}

// OldVersionIn returns a file below a folder of which storage keeps a deleted or overwritten version, or "".
func (w *Warehouse) OldVersionIn(ctx context.Context, folder string) (location string, err error) {
	canonical, err := Canonical(folder)
	if err != nil {
		return "", err
	}
	err = w.withBucket(ctx, folder, func(bucket *blob.Bucket, _ string) error {
		var versioned Versioned
		if !bucket.As(&versioned) {
			return nil
		}
		scheme, name, key := SplitObject(canonical)
		for token := ""; ; {
			var keys []string
			var next string
			err := retry(ctx, func(ctx context.Context, _ *watchdog) (err error) {
				keys, next, err = versioned.OldVersions(ctx, key+"/", token)
				return err
			})
			if len(keys) > 0 {
				location = scheme + "://" + name + "/" + keys[0]
			}
			if err != nil || location != "" || next == "" {
				return err
			}
			token = next
		}
	})
	return location, failed("list the old versions in", folder, err)
}
