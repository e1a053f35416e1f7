package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// neighbours holds the folders that an adopted folder must not overlap. Each ends in a slash.
type neighbours struct {
	storage *warehouse.Warehouse
	// owners has the UUIDs of the tables that use each folder, by its comparable form.
	owners map[string][]string
	// sorted caches the keys of owners.
	sorted []string
	// metadataIn caches, by folder, a metadata file that shows it to be a table's location, or "".
	metadataIn map[string]string
}

// elsewhere stands for the owner of the folders of unregistered tables, which another catalog may use.
const elsewhere = ""

func (c *Collector) recordedNeighbours(ctx context.Context) (*neighbours, error) {
	n := &neighbours{storage: c.lake.Files().Warehouse(), owners: map[string][]string{}, metadataIn: map[string]string{}}
	for folder, err := range c.lake.Store().Folders(ctx) {
		if err != nil {
			return nil, err
		}
		owner := folder.UUID
		if folder.Unregistered {
			owner = elsewhere
		}
		n.add(owner, folder.Location+"/")
	}
	return n, nil
}

// comparable resolves symbolic links, and drops letter case where a file system may ignore it.
func (n *neighbours) comparable(folder string) string {
	folder = n.storage.RealFolder(folder)
	if strings.HasPrefix(folder, "file:") {
		return strings.ToLower(folder)
	}
	return folder
}

func (n *neighbours) add(uuid string, folders ...string) {
	for _, folder := range folders {
		if key := n.comparable(folder); !slices.Contains(n.owners[key], uuid) {
			n.owners[key] = append(n.owners[key], uuid)
			n.sorted = nil
		}
	}
}

// objection returns why a folder in this place cannot belong to the table alone, or "".
func (n *neighbours) objection(ctx context.Context, folder, uuid string) (string, error) {
	key := n.comparable(folder)
	for _, root := range n.storage.Roots() {
		if strings.HasPrefix(n.comparable(asFolder(root)), key) {
			return fmt.Sprintf("it is or holds %s, a root of the server's storage", root), nil
		}
	}
	if err := n.storage.Check(folder); err != nil {
		return err.Error(), nil
	}
	for _, other := range n.overlapping(key) {
		for _, owner := range n.owners[other] {
			if owner == elsewhere {
				return fmt.Sprintf("it overlaps %s, the folder of a table that was unregistered", other), nil
			}
			if owner != uuid {
				return fmt.Sprintf("it overlaps %s, a folder of another table (%s)", other, owner), nil
			}
		}
	}
	for above := parentOf(folder); n.storage.Check(above+"metadata") == nil; above = parentOf(above) {
		if file, err := n.findMetadata(ctx, above); file != "" || err != nil {
			return fmt.Sprintf("it lies in %s, which is another table's or view's: see %s", above, file), err
		}
	}
	return "", nil
}

// overlapping returns every parent of a key, and the known keys that equal it or lie beneath it.
func (n *neighbours) overlapping(key string) (keys []string) {
	for above := parentOf(key); above != ""; above = parentOf(above) {
		keys = append(keys, above)
	}
	if n.sorted == nil {
		n.sorted = slices.Sorted(maps.Keys(n.owners))
	}
	for i, _ := slices.BinarySearch(n.sorted, key); i < len(n.sorted) && strings.HasPrefix(n.sorted[i], key); i++ {
		keys = append(keys, n.sorted[i])
	}
	return keys
}

// errFound ends a walk early.
var errFound = errors.New("found")

func (n *neighbours) findMetadata(ctx context.Context, folder string) (string, error) {
	file, cached := n.metadataIn[folder]
	if cached {
		return file, nil
	}
	err := n.storage.Walk(ctx, folder+"metadata", func(o warehouse.Object) error {
		// A deeper file is in a namespace called metadata.
		if !iceberg.IsMetadataFile(o.Location) || parentOf(o.Location) != folder+"metadata/" {
			return nil
		}
		file = o.Location
		return errFound
	})
	n.metadataIn[folder] = file
	if errors.Is(err, errFound) {
		return file, nil
	}
	return "", err
}
