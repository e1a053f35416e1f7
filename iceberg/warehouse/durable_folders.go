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
	folder, err := openFolder(top.OpenRoot, name)
	if errors.Is(err, fs.ErrNotExist) {
		// It may have been known once, and removed since.
		d.forgetPath(name)
		if err = top.MkdirAll(name, folderMode); err == nil {
			folder, err = openFolder(top.OpenRoot, name)
		}
	}
	if err != nil || d.has(name) {
		return folder, err
	}
	if err := d.syncPath(top, name); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func (d *durableFolders) syncPath(top *os.Root, name string) error {
	if !d.has(".") {
		if err := syncAbove(filepath.Clean(top.Name())); err != nil {
			return err
		}
		d.add(".")
	}
	for child := name; child != "."; child = path.Dir(child) {
		if err := syncFolder(top.Open, path.Dir(child)); err != nil {
			return err
		}
	}
	d.add(name)
	return nil
}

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

func (d *durableFolders) forgetAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.known)
}

// syncAbove syncs the folders that lead to a root, which may be as new as it is.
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
