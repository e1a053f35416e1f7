package reach

import (
	"context"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// FolderSet is a sorted list of folders. Each ends in a slash, and none lies inside another.
type FolderSet []string

// Outermost sorts folders, which end in a slash, and drops each folder that lies inside another.
func Outermost(folders []string) FolderSet {
	slices.Sort(folders)
	var set FolderSet
	for _, folder := range folders {
		if len(set) == 0 || !strings.HasPrefix(folder, set[len(set)-1]) {
			set = append(set, folder)
		}
	}
	return set
}

// Around returns the folder that is or contains a location, or nil.
func (s FolderSet) Around(location string) *string {
	i, found := slices.BinarySearch(s, location)
	if found {
		return &s[i]
	}
	if i > 0 && strings.HasPrefix(location, s[i-1]) {
		return &s[i-1]
	}
	return nil
}

// Scope is the part of storage in which GC may delete.
type Scope struct {
	Folders FolderSet
	// unregistered holds the folders of unregistered tables. GC stays out of them, even inside Folders.
	unregistered FolderSet
	storage      *warehouse.Warehouse
}

// FindScope reads the scope from the folders that are recorded for tables.
func FindScope(ctx context.Context, lake *branching.Lake) (Scope, error) {
	storage := lake.Files().Warehouse()
	var owned, unregistered []string
	for folder, err := range lake.Store().Folders(ctx) {
		switch {
		case err != nil:
			return Scope{}, err
		case folder.Unregistered:
			unregistered = append(unregistered, folder.Location+"/")
		case storage.Check(folder.Location) == nil: // the operator may no longer allow the location
			owned = append(owned, folder.Location+"/")
		}
	}
	return Scope{Folders: Outermost(owned), unregistered: Outermost(unregistered), storage: storage}, nil
}

// Sweeps reports whether GC may delete at a canonical location.
func (s Scope) Sweeps(location string) bool {
	return s.Folders.Around(location) != nil && s.unregistered.Around(location) == nil
}

// Walk visits the files in one of the scope's folders, and skips the files in unregistered folders.
func (s Scope) Walk(ctx context.Context, folder string, visit func(warehouse.Object) error) error {
	return s.storage.Walk(ctx, folder, func(o warehouse.Object) error {
		if s.unregistered.Around(o.Location) != nil {
			return nil
		}
		return visit(o)
	})
}
