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

// durableFolders caches the folders of a root whose whole path has been synced to disk.
//
// A folder that exists may not be durable: another writer, or an engine, may have just made it and not synced its
// parent. So each writer syncs the path itself, until some writer has finished syncing it.
type durableFolders struct {
	mu    sync.Mutex
	known map[string]struct{}
}

// open opens the named folder of top. It creates the folder if needed, and syncs its path.
func (d *durableFolders) open(top *os.Root, name string) (*os.Root, error) {
	folder, err := openFolder(top.OpenRoot, name)
	if errors.Is(err, fs.ErrNotExist) {
		// The folder may be cached, and have been removed since.
		d.forgetPath(name)
		if err := top.MkdirAll(name, folderMode); err != nil {
			return nil, err
		}
		folder, err = openFolder(top.OpenRoot, name)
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

// syncAbove syncs the parent folders of a root, which may have been created along with it.
func syncAbove(name string) error {
	for ; filepath.Dir(name) != name; name = filepath.Dir(name) {
		err := syncFolder(os.Open, filepath.Dir(name))
		// This process cannot have added an entry to a folder that it may not open, or to a read-only file system.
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
