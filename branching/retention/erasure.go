package retention

import (
	"context"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func checkTableRetention(tables []spec.TableRetention) error {
	for i, t := range tables {
		if _, err := entry.Relations.Key(t.Table); err != nil {
			return fault.BadRequest.Errorf("tables[%d].table: %w", i, err)
		}
		if t.RetainHistory == nil {
			return fault.BadRequest.Errorf("tables[%d] has no retain-history", i)
		}
	}
	return nil
}

// uuidsNamed returns every table that one of the commits has under a name.
func (k *Keeper) uuidsNamed(ctx context.Context, kept roots, table spec.Identifier) (map[string]bool, error) {
	key, err := entry.Relations.Key(table)
	if err != nil {
		return nil, err
	}
	uuids := map[string]bool{}
	err = kept.each(ctx, k.lake.Store(), func(c *store.Commit) error {
		e, err := k.lake.StateOf(c).Get(ctx, key)
		if e.IsTable() {
			uuids[e.UUID] = true
		}
		return err
	})
	if err == nil && len(uuids) == 0 {
		err = fault.NoSuchTable.Errorf("Table does not exist: %s, in any commit that is still kept", table)
	}
	return uuids, err
}

// versionsAt returns the versions of these tables that a commit holds.
func (k *Keeper) versionsAt(
	ctx context.Context, c *store.Commit, uuids map[string]bool,
) (versions []store.Version, err error) {
	for uuid := range uuids {
		items, err := k.lake.StateOf(c).WithUUID(ctx, uuid)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			for e := item.Entry; e != nil; e = e.Original {
				versions = append(versions, store.Version{UUID: uuid, Location: e.MetadataLocation})
			}
		}
	}
	return versions, nil
}

// planErasure returns the versions that only history beyond their table's own retention holds.
func (c *collection) planErasure(ctx context.Context, kept roots) (map[store.Version]bool, error) {
	erasure := map[store.Version]bool{}
	for _, t := range c.request.Tables {
		uuids, err := c.uuidsNamed(ctx, kept, t.Table)
		if err != nil {
			return nil, err
		}
		short, err := c.findRoots(ctx, c.lake.Store().Reader, c.began, time.Duration(*t.RetainHistory))
		if err != nil {
			return nil, err
		}
		for i, commits := range []roots{kept, short} {
			err := commits.each(ctx, c.lake.Store(), func(commit *store.Commit) error {
				versions, err := c.versionsAt(ctx, commit, uuids)
				for _, version := range versions {
					if erasure[version] = true; i > 0 {
						delete(erasure, version)
					}
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return erasure, nil
}

// recordErasure gives up the planned versions, but for those that a ref has taken up meanwhile, which it returns.
func (c *collection) recordErasure(
	ctx context.Context, tx *store.Tx, kept roots, erasure map[store.Version]bool,
) (reprieved []store.Version, err error) {
	if len(erasure) == 0 {
		return nil, nil
	}
	uuids, needed := map[string]bool{}, map[store.Version]bool{}
	for version := range erasure {
		uuids[version.UUID] = true
	}
	err = roots{pins: kept.pins}.each(ctx, c.lake.Store(), func(commit *store.Commit) error {
		versions, err := c.versionsAt(ctx, commit, uuids)
		for _, version := range versions {
			needed[version] = true
		}
		return err
	})
	for version := range erasure {
		if needed[version] {
			reprieved = append(reprieved, version)
		} else if err == nil {
			err = tx.Erase(version)
		}
	}
	return reprieved, err
}

// reprieve reads a version that was passed over as erased.
func (g *graph) reprieve(ctx context.Context, location string) {
	delete(g.erased, location)
	for v, item := range g.entries {
		if item.MetadataLocation == location {
			g.fillEntry(ctx, v)
		}
	}
}
