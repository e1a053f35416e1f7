package retention

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// youngSince returns the time from which a file is too young to delete. File
// times come from a coarser clock than ours, so they can lie a little in the past.
func youngSince(now time.Time, minAge time.Duration) time.Time {
	const clockTick = 20 * time.Millisecond
	return now.Add(-max(minAge, clockTick))
}

// sweepable returns the folders that GC may delete from, none inside another, and those that it must stay out of.
func (k *Keeper) sweepable(ctx context.Context) (own, released []string, err error) {
	const run = 10_000
	for after := ""; ; {
		folders, err := k.lake.Store().Folders(ctx, after, run)
		if err != nil {
			return nil, nil, err
		}
		for _, folder := range folders {
			// The operator may no longer allow a location.
			if after = folder.Location; folder.Released {
				released = append(released, folder.Location+"/")
			} else if k.lake.Files().Warehouse().Check(folder.Location) == nil {
				own = append(own, folder.Location+"/")
			}
		}
		if len(folders) < run {
			return outermost(own), outermost(released), nil
		}
	}
}

// outermost sorts folders, which end in a slash, and drops those inside another.
func outermost(folders []string) (kept []string) {
	slices.Sort(folders)
	for _, folder := range folders {
		if len(kept) == 0 || !strings.HasPrefix(folder, kept[len(kept)-1]) {
			kept = append(kept, folder)
		}
	}
	return kept
}

func within(folders []string, location string) bool {
	i, _ := slices.BinarySearch(folders, location)
	return i > 0 && strings.HasPrefix(location, folders[i-1])
}

// listFiles visits every file in the folders that GC may delete from.
func (k *Keeper) listFiles(ctx context.Context, visit func(warehouse.Object) error) error {
	own, released, err := k.sweepable(ctx)
	for _, folder := range own {
		if err != nil {
			break
		}
		err = k.lake.Files().Warehouse().Walk(ctx, folder, func(o warehouse.Object) error {
			if within(released, o.Location) {
				return nil
			}
			return visit(o)
		})
	}
	return err
}

// isGarbage reports whether a file is old enough, and out of reach of the walker's last pass.
func (w *walker) isGarbage(o warehouse.Object, young time.Time) bool {
	v, known := w.file(o.Location)
	if known && w.reached(v) || !known && w.mayKnow(o.Location) || !o.Modified.Before(young) || w.strayNames[digestOf(path.Base(o.Location))] {
		return false
	}
	// A table's folders are named for its UUID.
	return !slices.ContainsFunc(w.doubtedTables, func(uuid string) bool { return strings.Contains(o.Location, uuid) })
}

// idSet holds ids that lie close together.
type idSet map[int64]uint64

func (s idSet) add(id int64) { s[id/64] |= 1 << (id % 64) }

func (s idSet) all(yield func(int64) bool) {
	for word, bits := range s {
		for bit := range int64(64) {
			if bits&(1<<bit) != 0 && !yield(word*64+bit) {
				return
			}
		}
	}
}

// eachID visits all that a paged query of ids finds.
func eachID(ctx context.Context, fetch func(ctx context.Context, after int64, limit int) ([]int64, error), visit func(int64) error) error {
	const run = 10_000
	for after := int64(0); ; {
		ids, err := fetch(ctx, after, run)
		for _, after = range ids {
			if err == nil {
				err = visit(after)
			}
		}
		if err != nil || len(ids) < run {
			return err
		}
	}
}

func storedNodes(ctx context.Context, s *store.Store) (idSet, error) {
	nodes := idSet{}
	return nodes, eachID(ctx, s.NodeIDs, func(id int64) error {
		nodes.add(id)
		return nil
	})
}
