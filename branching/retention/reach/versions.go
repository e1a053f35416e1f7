package reach

import (
	"context"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// UUIDsNamed returns the UUID of every table that has the given name in any of the commits.
func (r Roots) UUIDsNamed(ctx context.Context, lake *branching.Lake, table spec.Identifier) (map[string]bool, error) {
	key, err := entry.Relations.Key(table)
	if err != nil {
		return nil, err
	}
	uuids := map[string]bool{}
	err = r.Each(ctx, lake.Store(), func(c *store.Commit) error {
		e, err := lake.StateOf(c).Get(ctx, key)
		if e.IsTable() {
			uuids[e.UUID] = true
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(uuids) == 0 {
		return nil, fault.NoSuchTable.Errorf("Table does not exist: %s, in any commit that is still kept", table)
	}
	return uuids, nil
}

// EachVersion visits the versions that each commit has of the tables with the given UUIDs.
func (r Roots) EachVersion(
	ctx context.Context, lake *branching.Lake, uuids map[string]bool, visit func(*store.Commit, store.Version) error,
) error {
	return r.Each(ctx, lake.Store(), func(c *store.Commit) error {
		for uuid := range uuids {
			items, err := lake.StateOf(c).WithUUID(ctx, uuid)
			if err != nil {
				return err
			}
			for _, item := range items {
				for e := item.Entry; e != nil; e = e.Original {
					if err := visit(c, store.Version{UUID: uuid, Location: e.MetadataLocation}); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}
