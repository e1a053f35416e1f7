package retention

import (
	"context"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec/fault"
)

// RecordHome is for a server that starts. It refuses another warehouse than the recorded one, unless that is named
// as the former warehouse. And it holds GC wherever the database now looks like a copy: the marks cannot
// show that until the original has written its next one, and the first release marked no allowed location.
func (k *Keeper) RecordHome(ctx context.Context, databaseFile, formerWarehouse string) error {
	if err := access.Of(ctx).Administer("record the lake's warehouse"); err != nil {
		return err
	}
	view := k.lake.Store().Reader
	home := store.Home{Warehouse: k.lake.Files().Warehouse().Root(), DatabaseFile: databaseFile}
	recorded, err := view.Home(ctx)
	if err != nil {
		return err
	}
	if recorded == nil {
		err = k.checkReachesTables(ctx)
	} else {
		err = checkWarehouse(recorded.Warehouse, home.Warehouse, formerWarehouse)
	}
	if err != nil {
		return err
	}
	moved := recorded != nil && *recorded != home
	roots, err := k.rootsToRecord(ctx, moved)
	if err != nil || recorded != nil && !moved && len(roots) == 0 {
		return err
	}
	return k.write(ctx, func(tx *store.Tx) error {
		latest, err := tx.Home(ctx)
		if err == nil && latest != nil {
			err = checkWarehouse(latest.Warehouse, home.Warehouse, formerWarehouse)
		}
		if err != nil {
			return err
		}
		if err := tx.SetHome(home); err != nil {
			return err
		}
		return tx.PutRoots(roots)
	})
}

func checkWarehouse(recorded, given, former string) error {
	if recorded == given || warehouse.SameRoot(recorded, former) {
		return nil
	}
	return fault.BadRequest.Errorf("this database's warehouse is %[1]s, and not %[2]s. Its tables name their files by "+
		"absolute locations, so a copied or moved warehouse does not take them along.\n"+
		"Start with --warehouse %[1]s. Or, to leave those tables there and put new ones in %[2]s, "+
		"add --former-warehouse %[1]s", recorded, given)
}

// checkReachesTables stands in for the record that a database of an earlier release lacks.
func (k *Keeper) checkReachesTables(ctx context.Context) error {
	files := k.lake.Files().Warehouse()
	var unreachable string
	reachesAny := false
	err := k.eachFolder(ctx, func(folder store.Folder) {
		if files.Check(folder.Location) == nil {
			reachesAny = true
		} else if !folder.Unregistered {
			unreachable = folder.Location
		}
	})
	if err != nil || reachesAny || unreachable == "" {
		return err
	}
	return fault.BadRequest.Errorf("none of this database's tables is in the warehouse %s: one is in %s.\n"+
		"Start with the --warehouse and --allow-location that they were created with", files.Root(), unreachable)
}

// rootsToRecord returns the roots that are new to the database, and after a move also those that GC deletes in.
func (k *Keeper) rootsToRecord(ctx context.Context, moved bool) ([]store.Root, error) {
	recorded, err := k.lake.Store().Roots(ctx)
	if err != nil {
		return nil, err
	}
	swept, err := k.sweptRoots(ctx)
	if err != nil {
		return nil, err
	}
	files := k.lake.Files().Warehouse()
	var roots []store.Root
	for _, location := range files.Roots() {
		if !hasRoot(recorded, location) {
			// Every release has marked its own warehouse.
			confirmed := !hasRoot(swept, location) || location == files.Root()
			roots = append(roots, store.Root{Location: location, Confirmed: confirmed})
		}
	}
	if moved {
		for _, root := range swept {
			roots = append(roots, store.Root{Location: root.Location})
		}
	}
	return roots, nil
}

func hasRoot(roots []store.Root, location string) bool {
	return slices.ContainsFunc(roots, func(root store.Root) bool { return root.Location == location })
}

// sweptRoots returns the roots in which GC would delete. Of nested roots, a folder belongs to the innermost
// that the database has ever had, so a copy that is allowed a wider root still finds the original's mark.
func (k *Keeper) sweptRoots(ctx context.Context) ([]store.Root, error) {
	roots, err := k.lake.Store().Roots(ctx)
	if err != nil {
		return nil, err
	}
	for _, location := range k.lake.Files().Warehouse().Roots() {
		if !hasRoot(roots, location) {
			roots = append(roots, store.Root{Location: location, Confirmed: true})
		}
	}
	folders, _, err := k.sweepable(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(roots, func(a, b store.Root) int { return len(b.Location) - len(a.Location) })
	var swept []store.Root
	for _, root := range roots {
		prefix, before := asFolder(root.Location), len(folders)
		folders = slices.DeleteFunc(folders, func(folder string) bool { return isBelow(prefix, folder) })
		if len(folders) < before {
			swept = append(swept, root)
		}
	}
	return swept, nil
}

func isBelow(folder, location string) bool {
	return location != folder && strings.HasPrefix(location, folder)
}
