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

// ownFolders returns the folders, among these locations and those above them,
// that are named for the UUID. Only those are sure to hold nobody else's files, so GC sweeps no others.
func ownFolders(uuid string, locations ...string) (folders []string) {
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

func tableFolders(t *iceberg.Table) []string {
	return ownFolders(t.UUID, t.Location, t.Properties[iceberg.DataPathProperty],
		t.Properties[iceberg.MetadataPathProperty])
}

// recordFolders returns the work of handing folders to GC.
func recordFolders(uuid string, folders []string) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		for _, folder := range folders {
			if err := tx.AddFolder(folder, uuid); err != nil {
				return err
			}
		}
		return nil
	}
}

// followMove records the new folders of a table that was made here.
// One that was registered from elsewhere stays out of GC's reach.
func followMove(ctx context.Context, d *branching.Draft, before, after *iceberg.Table) {
	old := tableFolders(before)
	if folders := slices.DeleteFunc(tableFolders(after), func(folder string) bool {
		return slices.Contains(old, folder)
	}); len(folders) > 0 {
		d.InTx(func(tx *store.Tx) error {
			if own, err := tx.FoldersOf(ctx, after.UUID); err != nil || len(own) == 0 {
				return err
			}
			return recordFolders(after.UUID, folders)(tx)
		})
	}
}

// release keeps GC out of the folders of a table that another catalog takes over.
// Registering it here again does not undo that, since the other may still write there.
func release(d *branching.Draft, uuid string) {
	d.InTx(func(tx *store.Tx) error { return tx.MarkUnregistered(uuid) })
}

// takeBack deals with registering something that was made here, and that GC may therefore be deleting from.
func (c *Catalog) takeBack(ctx context.Context, d *branching.Draft, uuid string) (madeHere bool, err error) {
	folders, err := c.lake.Store().FoldersOf(ctx, uuid)
	if err != nil || len(folders) == 0 {
		return false, err
	}
	d.InTx(func(tx *store.Tx) error { return reach.CheckNotDeleting(ctx, c.lake, tx.Reader) })
	return true, reach.CheckNotDeleting(ctx, c.lake, c.lake.Store().Reader)
}
