package warehouse

import (
	"errors"
	"os"
	"path/filepath"
)

// errLeavesRoot is a folderBucket's answer to a symbolic link that is absolute
// or climbs out of it. The link may still end in one of the warehouse's roots.
var errLeavesRoot = errors.New("a symbolic link leaves the root")

// markEscape turns os.Root's refusal of a link into errLeavesRoot. The os
// package does not export that error, so it is provoked for comparison.
func markEscape(top *os.Root, err error) error {
	if err == nil {
		return nil
	}
	if _, escape := top.Lstat(".."); errors.Is(err, errors.Unwrap(escape)) {
		return errLeavesRoot
	}
	return err
}

// locateThroughLinks finds the root in which a key of from really ends. A link
// that changes afterwards does no harm, as that root's bucket confines it again.
func (w *Warehouse) locateThroughLinks(from root, key string) (holder root, realKey string, ok bool) {
	target := resolveLinks(filepath.Join(localPath(from.location), filepath.FromSlash(key)))
	for _, r := range w.roots {
		if !r.isLocal() {
			continue
		}
		if realKey, ok := keyBelow(filepath.ToSlash(resolveLinks(localPath(r.location))), filepath.ToSlash(target)); ok {
			return r, realKey, true
		}
	}
	return root{}, "", false
}

// resolveLinks follows the links in as much of name as exists.
func resolveLinks(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	return filepath.Join(resolveLinks(parent), filepath.Base(name))
}
