package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// AllowedFolders is where in storage a caller may go for one table: canonical folders, without a final slash.
type AllowedFolders struct {
	// Read includes Write.
	Read, Write []string
}

// AllowedFolders returns the folders of the table of that name.
// With a UUID, it may also be one that was staged there and is not yet committed.
// It reads no file.
func (c *Catalog) AllowedFolders(ctx context.Context, name Name, uuid string) (reach AllowedFolders, err error) {
	item, err := c.find(ctx, spec.KindTable, name)
	if err != nil && !errors.Is(err, fault.NoSuchTable) {
		return reach, err
	}
	rights := access.Of(ctx)
	if err == nil && (uuid == "" || uuid == item.UUID) {
		uuid = item.UUID
	} else if staged, err := c.stagedByCaller(ctx, item.Key, uuid); err != nil {
		return reach, err
	} else if !staged || !rights.Reads(name.Namespace) {
		return reach, Missing(spec.KindTable, name.Identifier)
	}

	// All versions of a table share its folders, so an old name on another ref must not outlast a move on main.
	keys := []entry.Key{item.Key}
	if !rights.IsAdmin() {
		onMain, err := c.lake.KeysOnMain(ctx, uuid)
		if err != nil || slices.ContainsFunc(onMain, func(key entry.Key) bool {
			return !rights.Reads(key.Identifier().Namespace)
		}) {
			return reach, err
		}
		keys = append(keys, slices.DeleteFunc(onMain, func(key entry.Key) bool {
			return key.Parent() == item.Key.Parent()
		})...)
	}
	if reach.Read, err = c.soleFolders(ctx, uuid); err != nil {
		return AllowedFolders{}, err
	}
	for _, key := range keys {
		if _, err := c.lake.Writable(ctx, name.Ref, key); errors.Is(err, fault.Forbidden) {
			return reach, nil
		} else if err != nil {
			return AllowedFolders{}, err
		}
	}
	reach.Write = reach.Read
	return reach, nil
}

// soleFolders returns the claims of a table that hold no other table's, none inside another.
func (c *Catalog) soleFolders(ctx context.Context, uuid string) (folders []string, err error) {
	view := c.lake.Store().Reader
	claims, err := view.TableFoldersOf(ctx, uuid)
	for _, claim := range claims {
		if c.lake.Files().Warehouse().Check(claim.Location) != nil ||
			slices.ContainsFunc(folders, func(outer string) bool { return isBelow(outer, claim.Location) }) {
			continue
		}
		if shared, err := view.HoldsOtherTableFolder(ctx, claim.Location, uuid); err != nil {
			return nil, err
		} else if !shared {
			folders = append(folders, claim.Location)
		}
	}
	return folders, err
}
