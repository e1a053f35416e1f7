package warehouse

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// maxDurableFolders bounds memory. Forgetting a folder only costs syncing it again.
const maxDurableFolders = 1 << 16

// durableFolders remembers the folders of a root whose whole path is on disk.
//
// That a folder exists proves nothing: another writer, or an engine, may have
// just made it and not synced its parent. So each writer syncs the path itself
// until one of them has finished doing so.
type durableFolders struct {
	mu    sync.Mutex
	known map[string]struct{}
}

// open returns the named folder of top, made if need be, once its path is on disk.
func (d *durableFolders) open(top *os.Root, name string) (*os.Root, error) {
	folder, err := openFolder(top, name)
	if errors.Is(err, fs.ErrNotExist) {
		// It may have been known once, and removed since.
		d.forgetPath(name)
		if err = top.MkdirAll(name, folderMode); err == nil {
			folder, err = openFolder(top, name)
		}
	}
	if err != nil || d.has(name) {
		return folder, err
	}
	for child := name; child != "."; child = path.Dir(child) {
		if err := syncFolder(top.Open, path.Dir(child)); err != nil {
			return nil, errors.Join(err, folder.Close())
		}
	}
	d.add(name)
	return folder, nil
}

// openFolder goes through the folder to its ".", so that a file in its place
// gives ENOTDIR, and a FIFO is not opened and waited on.
func openFolder(top *os.Root, name string) (*os.Root, error) { return top.OpenRoot(name + "/.") }

func (d *durableFolders) has(name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, ok := d.known[name]
	return ok
}

func (d *durableFolders) add(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known == nil || len(d.known) >= maxDurableFolders {
		d.known = map[string]struct{}{}
	}
	d.known[name] = struct{}{}
}

func (d *durableFolders) forgetPath(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; name != "."; name = path.Dir(name) {
		delete(d.known, name)
	}
}

// createRootFolder makes the folder of a root, and syncs the folders above it
// whoever made them.
func createRootFolder(name string) error {
	if err := os.MkdirAll(name, folderMode); err != nil {
		return err
	}
	return syncAbove(name)
}

func syncAbove(name string) error {
	for ; filepath.Dir(name) != name; name = filepath.Dir(name) {
		err := syncFolder(os.Open, filepath.Dir(name))
		// A folder that is closed to us, or on a read-only file system, has no new entry of ours.
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) &&
			!errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}

func syncFolder(open func(name string) (*os.File, error), name string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder; NTFS journals the names instead.
	}
	folder, err := open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
