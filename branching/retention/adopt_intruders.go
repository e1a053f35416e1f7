package retention

import (
	"context"
	"errors"
	"fmt"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

// intrudedFolders returns the adopted folders that something else has since come to use. Unless such
// a folder is named for its table's UUID, the old catalog gives it to the next table of the same name.
func (k *Keeper) intrudedFolders(ctx context.Context, marked *walker) (spared []spec.SparedFolder, err error) {
	var reusable []store.Folder
	err = k.eachFolder(ctx, func(folder store.Folder) {
		if !folder.Released && !isNamedFor(folder.Location, folder.UUID) && k.lake.Files().Warehouse().Check(folder.Location) == nil {
			reusable = append(reusable, folder)
		}
	})
	for i := 0; i < len(reusable) && err == nil; i++ {
		var reason string
		if reason, err = k.intruder(ctx, reusable[i], marked); reason != "" {
			spared = append(spared, spec.SparedFolder{Location: reusable[i].Location, Reason: reason})
		}
	}
	return spared, err
}

// intruder reads the metadata files that the lake does not need, however young, and says which is not the table's.
func (k *Keeper) intruder(ctx context.Context, folder store.Folder, marked *walker) (reason string, err error) {
	var unneeded []metadataFile
	err = k.lake.Files().Warehouse().Walk(ctx, folder.Location+"/", func(o warehouse.Object) error {
		if reason = otherFormat(o.Location); reason != "" {
			return errFound
		}
		if iceberg.IsMetadataFile(o.Location) && !marked.needs(o.Location) {
			unneeded = append(unneeded, metadataFile{location: o.Location})
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return reason, nil
	}
	if err == nil {
		err = k.identify(ctx, unneeded)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was deleted: %w", err)
	}
	for _, file := range unneeded {
		if reason := file.foreignTo(folder.UUID); reason != "" {
			return reason, nil
		}
	}
	return "", nil
}
