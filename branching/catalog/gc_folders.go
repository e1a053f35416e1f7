package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// foldersNamedFor returns the folders, among the locations and their parents, whose names contain the UUID. Only such a
// folder is sure to hold no other table's files, so GC sweeps no others.
func foldersNamedFor(uuid string, locations ...string) (folders []string) {
	for _, location := range locations {
		canonical, err := warehouse.Canonical(location)
		at := strings.Index(canonical, uuid)
		if err != nil || at < 0 {
			continue
		}
		rest, _, _ := strings.Cut(canonical[at:], "/")
		if folder := canonical[:at] + rest; !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func gcFolders(t *iceberg.Table) []string {
	return foldersNamedFor(t.UUID, t.Location, t.Properties[iceberg.DataPathProperty],
		t.Properties[iceberg.MetadataPathProperty])
}

// recordGCFolders returns a write that lets GC sweep the folders.
func recordGCFolders(uuid string, folders []string) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		for _, folder := range folders {
			if err := tx.AddFolder(folder, uuid); err != nil {
				return err
			}
		}
		return nil
	}
}

// recordMovedGCFolders lets GC sweep the new folders of a table that was created in this catalog.
// GC never sweeps the folders of a table that was registered from elsewhere.
func recordMovedGCFolders(ctx context.Context, d *branching.Draft, before, after *iceberg.Table) {
	old := gcFolders(before)
	folders := slices.DeleteFunc(gcFolders(after), func(folder string) bool { return slices.Contains(old, folder) })
	if len(folders) == 0 {
		return
	}
	d.InTx(func(tx *store.Tx) error {
		if own, err := tx.FoldersOf(ctx, after.UUID); err != nil || len(own) == 0 {
			return err
		}
		return recordGCFolders(after.UUID, folders)(tx)
	})
}

// checkReregister reports whether a UUID that is being registered was created in this catalog. If so, it fails while GC
// is deleting, since GC may be deleting its files.
func (c *Catalog) checkReregister(ctx context.Context, d *branching.Draft, uuid string) (createdHere bool, err error) {
	folders, err := c.lake.Store().FoldersOf(ctx, uuid)
	if err != nil || len(folders) == 0 {
		return false, err
	}
	d.InTx(func(tx *store.Tx) error { return reach.CheckNotDeleting(ctx, c.lake, tx.Reader) })
	return true, reach.CheckNotDeleting(ctx, c.lake, c.lake.Store().Reader)
}
