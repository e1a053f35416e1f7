package retention

import (
	"context"
	"errors"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// reusableFolders returns the adopted folders that something else may come to use, by the swept folder that each is or
// lies in. Unless a folder is named for its table's UUID, the old catalog gives it to the next table of the same name.
func (k *Keeper) reusableFolders(ctx context.Context, swept []string) (map[string][]store.Folder, error) {
	reusable := map[string][]store.Folder{}
	err := k.eachFolder(ctx, func(folder store.Folder) {
		around := folderAround(swept, folder.Location+"/")
		if around != nil && !folder.Unregistered && !isNamedFor(folder.Location, folder.UUID) {
			reusable[*around] = append(reusable[*around], folder)
		}
	})
	return reusable, err
}

// intruder reads the metadata files that the lake does not need, however young, and says which is not the table's.
func (k *Keeper) intruder(ctx context.Context, folder store.Folder, marked *marking) (reason string, err error) {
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
		return "", err
	}
	for _, file := range unneeded {
		if reason := file.foreignTo(folder.UUID); reason != "" {
			return reason, nil
		}
	}
	return "", nil
}
