package branching

import (
	"context"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/cached"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// folderCache caches the (folder, table UUID) pairs that passed the path check. Folders are never unassigned, so
// entries need no invalidation.
type folderCache = cached.Map[store.TableFolder, struct{}]

func newFolderCache() folderCache {
	return otter.Must(&otter.Options[store.TableFolder, struct{}]{MaximumSize: 20_000})
}

// CheckTablePath refuses a file that lies outside the folders of the table that names it.
//
// A table's writers can overwrite its manifests after the commit. So this check runs each time that a manifest is
// opened, and for an administrator too, whose merge would copy what it read.
func (l *Lake) CheckTablePath(ctx context.Context, uuid, location string) error {
	if err := access.Require(ctx); err != nil {
		return err
	}
	if access.Of(ctx).IsUnrestricted() {
		return nil
	}
	canonical, err := warehouse.Canonical(location)
	if err != nil {
		return err
	}
	place := store.TableFolder{Location: canonical[:strings.LastIndex(canonical, "/")], UUID: uuid}
	if _, known := l.folders.GetIfPresent(place); known {
		return nil
	}
	claims, err := l.store.TableFoldersAround(ctx, place.Location)
	for _, claim := range claims {
		if claim.UUID == uuid {
			l.folders.Set(place, struct{}{})
			return nil
		}
	}
	if err != nil {
		return err
	}
	return fault.BadRequest.Errorf(
		"%.400q lies outside the table's own folders: write it under the table's write.metadata.path", location)
}
