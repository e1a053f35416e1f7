package retention

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// CheckBorrowed guards the register of a metadata file from elsewhere, which may yet lie in folders that GC sweeps,
// or name files there. Table is nil for a view or a function.
// It refuses if one of those is gone, or if a collection that did not mark them may be deleting.
//
// A collection deletes only after it has set its horizon, and a draft from before that is made again. So in a lake
// that has no horizon there is nothing to look for, and one that starts after this check marks the table.
func CheckBorrowed(ctx context.Context, lake *branching.Lake, location string, table *iceberg.Table) error {
	view := lake.Store().Reader
	if horizon, err := view.Horizon(ctx); err != nil || horizon.SetAt == 0 {
		return err
	}
	b := borrowing{lake: lake, view: view, deleting: CheckNotDeleting(ctx, lake, view), swept: map[string]bool{}}
	if err := b.check(ctx, location); err != nil || table == nil {
		return err
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		if err := b.check(ctx, file.Path); err != nil {
			return err
		}
	}
	read := map[string]bool{}
	for _, s := range table.Snapshots {
		if err := b.checkSnapshot(ctx, s, read); err != nil {
			return err
		}
	}
	return nil
}

type borrowing struct {
	lake *branching.Lake
	view store.Reader
	// deleting is the refusal for a collection that was running when the check began.
	deleting error
	// swept caches, by folder, whether GC may delete there.
	swept map[string]bool
}

// checkSnapshot passes over what cannot be read outside GC's folders, which is not GC's doing.
func (b borrowing) checkSnapshot(ctx context.Context, s *iceberg.Snapshot, read map[string]bool) error {
	if err := b.check(ctx, s.ManifestList); err != nil {
		return err
	}
	manifests, _, err := b.lake.Files().ManifestsUncached(ctx, s)
	if err != nil && !tableio.IsBadFile(err) {
		return err
	}
	for _, m := range manifests {
		if read[m.Location()] {
			continue
		}
		read[m.Location()] = true
		files, _, err := b.lake.Files().FilesUncached(ctx, m)
		if err != nil && !tableio.IsBadFile(err) {
			return err
		}
		for _, file := range append(files, tableio.FileRef{Location: m.Location()}) {
			if err := b.check(ctx, file.Location); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b borrowing) check(ctx context.Context, location string) error {
	files := b.lake.Files().Warehouse()
	canonical, err := warehouse.Canonical(location)
	if err != nil || files.Check(canonical) != nil {
		return nil //nolint:nilerr // GC cannot reach it either
	}
	folder, _ := path.Split(canonical)
	swept, known := b.swept[folder]
	if !known {
		around, err := b.view.FoldersAround(ctx, strings.TrimSuffix(files.RealFolder(folder), "/"))
		if err != nil {
			return err
		}
		swept = len(around) > 0 && !around[0].Unregistered
		b.swept[folder] = swept
	}
	if !swept {
		return nil
	}
	if b.deleting != nil {
		return b.deleting
	}
	if _, err = files.Size(ctx, canonical); errors.Is(err, fault.NotFound) {
		return fault.Gone.Errorf("a file that is needed has been garbage-collected: %v", err)
	}
	return err
}
