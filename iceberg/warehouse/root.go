package warehouse

import (
	"path/filepath"
	"strings"

	"gocloud.dev/blob"

	"github.com/icefork/icefork/spec/fault"
)

// root is a place below which files may be read and written.
type root struct {
	location string       // canonical
	bucket   *blob.Bucket // keyed by what follows location
}

// openRoot is the one place that picks a kind of storage.
func openRoot(text string) (root, error) {
	location, err := rootLocation(text)
	if err != nil {
		return root{}, err
	}
	if !strings.HasPrefix(location, fileScheme) {
		return root{}, fault.BadRequest.Errorf(
			"cannot use %s: only file warehouses are supported; give a path or a file:// URL", quote(text))
	}
	return root{location: location, bucket: blob.NewBucket(newFolderBucket(localPath(location)))}, nil
}

// rootLocation is Canonical for the operator, who may give a relative path.
func rootLocation(text string) (string, error) {
	if scheme, _ := cutScheme(text); scheme != "" || text == "" {
		return Canonical(text)
	}
	absolute, err := filepath.Abs(text)
	if err != nil {
		return "", err
	}
	return Canonical(absolute)
}
