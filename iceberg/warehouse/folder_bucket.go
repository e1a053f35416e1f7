package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
)

// folderBucket is a gocloud driver for a local folder that engines use too. gocloud's fileblob does not fit: it escapes
// keys, reserves names that end in ".attrs", follows links out of its folder, blocks on a FIFO and never syncs.
//
// Each call opens the folder again, so that a key always means the file that an engine finds at that path, even after
// the folder was replaced.
type folderBucket struct {
	path    string
	durable durableFolders
}

func newFolderBucket(path string) *folderBucket { return &folderBucket{path: path} }

// openTop returns a handle on the folder, which no link can lead out of. It fails if the path of key is too long.
func (b *folderBucket) openTop(key string) (*os.Root, error) {
	// A handle can reach deeper than a path can, but engines use paths.
	if len(b.path)+1+len(key) > maxPathBytes() {
		return nil, syscall.ENAMETOOLONG
	}
	return openFolder(os.OpenRoot, b.path)
}

// within calls use with the result of openTop.
func (b *folderBucket) within(key string, use func(top *os.Root) error) error {
	top, err := b.openTop(key)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	return markEscape(top, use(top))
}

// openFolder opens name/., so that a file with that name gives ENOTDIR, and a FIFO does not block.
func openFolder(open func(name string) (*os.Root, error), name string) (*os.Root, error) {
	return open(name + "/.")
}

func maxPathBytes() int {
	if runtime.GOOS == "darwin" {
		return 1023
	}
	return 4095
}

// As implements driver.Bucket. It returns the driver itself.
func (b *folderBucket) As(target any) bool {
	folder, ok := target.(**folderBucket)
	if ok {
		*folder = b
	}
	return ok
}

// Delete implements driver.Bucket.
func (b *folderBucket) Delete(_ context.Context, key string, _ *driver.DeleteOptions) error {
	return markNoFile(b.within(key, func(top *os.Root) error { return top.Remove(key) }))
}

// ErrorCode implements driver.Bucket.
func (*folderBucket) ErrorCode(err error) gcerrors.ErrorCode {
	switch {
	case errors.Is(err, errNoFile):
		return gcerrors.NotFound
	case errors.Is(err, errors.ErrUnsupported):
		return gcerrors.Unimplemented
	}
	return gcerrors.Unknown
}

// errNoFile means that a key names nothing, or something other than a regular file.
var errNoFile = errors.New("no such file")

func markNoFile(err error) error {
	// Opening a socket gives ENXIO.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENXIO) || whyImpossible(err) != "" {
		return errNoFile
	}
	return err
}

// impossiblePathError says why no file can exist at a path.
type impossiblePathError string

func (e impossiblePathError) Error() string { return string(e) }

func markImpossible(err error) error {
	if why := whyImpossible(err); why != "" {
		return why
	}
	return err
}

func whyImpossible(err error) impossiblePathError {
	const windowsInvalidName = syscall.Errno(123)
	switch {
	case errors.Is(err, syscall.ENAMETOOLONG):
		return "the name is too long"
	case errors.Is(err, syscall.ENOTDIR):
		return "there is a file where a folder is needed"
	case errors.Is(err, syscall.EISDIR), errors.Is(err, fs.ErrExist):
		return "something of another kind has that name"
	case errors.Is(err, syscall.ELOOP):
		return "there are too many symbolic links on the way"
	case errors.Is(err, syscall.EILSEQ), runtime.GOOS == "windows" && errors.Is(err, windowsInvalidName):
		return "the file system does not take that name"
	}
	return ""
}

// driver.Bucket also requires these methods, which a Warehouse never calls.

func (*folderBucket) ErrorAs(error, any) bool { return false }
func (*folderBucket) Close() error            { return nil }

func (*folderBucket) ListPaged(context.Context, *driver.ListOptions) (*driver.ListPage, error) {
	return nil, errors.ErrUnsupported
}

func (*folderBucket) Copy(context.Context, string, string, *driver.CopyOptions) error {
	return errors.ErrUnsupported
}

func (*folderBucket) SignedURL(context.Context, string, *driver.SignedURLOptions) (string, error) {
	return "", errors.ErrUnsupported
}
