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

// eachFolder visits every folder that is recorded for a table.
func (k *Keeper) eachFolder(ctx context.Context, visit func(store.Folder)) error {
	const run = 10_000
	for after := ""; ; {
		folders, err := k.lake.Store().Folders(ctx, after, run)
		for _, folder := range folders {
			after = folder.Location
			visit(folder)
		}
		if err != nil || len(folders) < run {
			return err
		}
	}
}

// sweepable returns the folders that GC may delete from, none inside another, and those that it must stay out of.
func (k *Keeper) sweepable(ctx context.Context) (own, released []string, err error) {
	err = k.eachFolder(ctx, func(folder store.Folder) {
		// The operator may no longer allow a location.
		if folder.Unregistered {
			released = append(released, folder.Location+"/")
		} else if k.lake.Files().Warehouse().Check(folder.Location) == nil {
			own = append(own, folder.Location+"/")
		}
	})
	return outermost(own), outermost(released), err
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

// folderAround returns the element of a result of outermost that is, or holds, a location. It may be nil.
func folderAround(folders []string, location string) *string {
	i, found := slices.BinarySearch(folders, location)
	if found {
		return &folders[i]
	}
	if i > 0 && strings.HasPrefix(location, folders[i-1]) {
		return &folders[i-1]
	}
	return nil
}

// listFolder visits the files of a sweepable folder, but for those in released folders.
func (k *Keeper) listFolder(
	ctx context.Context, folder string, released []string, visit func(warehouse.Object) error,
) error {
	return k.lake.Files().Warehouse().Walk(ctx, folder, func(o warehouse.Object) error {
		if folderAround(released, o.Location) != nil {
			return nil
		}
		return visit(o)
	})
}

// needs reports whether the walker's last pass reached a file.
func (w *walker) needs(location string) bool {
	v, known := w.file(location)
	return known && w.reached(v)
}

// isGarbage reports whether a file is old enough, and out of reach of the walker's last pass.
func (w *walker) isGarbage(o warehouse.Object, young time.Time) bool {
	if !o.Modified.Before(young) || w.strayNames[digestOf(path.Base(foldName(o.Location)))] {
		return false
	}
	if v, known := w.file(o.Location); known {
		return !w.reached(v)
	}
	return !w.mayKnow(o.Location)
}
