package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// importStatus decides what importing a file under the item's name does. Unless take names a side, it fails rather than
// discard a change.
func (c *Catalog) importStatus(
	ctx context.Context, d *branching.Draft, item entry.Item, in incoming, take string,
) (string, error) {
	names, err := d.Head.WithUUID(ctx, in.uuid)
	if err != nil {
		return "", err
	}
	if len(names) > 0 && !slices.ContainsFunc(names, func(other entry.Item) bool { return other.Key == item.Key }) {
		if take == spec.TakeTarget {
			return spec.ImportKept, nil
		}
		return "", fault.AlreadyExists.Errorf(
			"this %s is already here as %s, and cannot have two names: give it the same name on both sides",
			in.kind, names[0].Key)
	}
	if item.Entry == nil {
		return spec.ImportAdded, nil
	}
	imports, err := c.lake.Store().ImportsOf(ctx, in.uuid)
	if err != nil {
		return "", err
	}
	status, conflict := compareImport(item.Entry, in, imports)
	switch {
	case conflict == "":
		return status, nil
	case take == spec.TakeSource:
		return spec.ImportReplaced, nil
	case take == spec.TakeTarget:
		return spec.ImportKept, nil
	default:
		return "", fault.AlreadyExists.Errorf("%s", conflict)
	}
}

// compareImport returns either a status, or the conflict that prevents the import.
func compareImport(here *entry.Entry, in incoming, imports []store.Import) (status, conflict string) {
	if here.Kind != in.kind || here.UUID != in.uuid {
		return "", fmt.Sprintf("another %s has this name", here.Kind)
	}
	location, _ := warehouse.Canonical(here.MetadataLocation)
	if location == in.source {
		return spec.ImportUnchanged, ""
	}
	// A table keeps its definition epoch through all writes, and its revision only through snapshot expiry. A view has no
	// epochs, so once it is changed here, any of its imports may be its origin.
	origins := slices.DeleteFunc(imports, func(i store.Import) bool { return i.Definition != int64(here.Definition) })
	if len(origins) == 0 {
		return "", fmt.Sprintf("this %s is already here, but was registered or replaced rather than imported", in.kind)
	}
	changedHere := !slices.ContainsFunc(origins, func(i store.Import) bool {
		return here.IsTable() && i.Revision == int64(here.Revision) || !here.IsTable() && i.Source == location
	})
	changedThere := slices.ContainsFunc(origins, func(i store.Import) bool { return i.Source != in.source })
	switch {
	case changedHere && changedThere:
		return "", "it has changed both at the source and here since it was imported"
	case changedHere:
		return spec.ImportKept, ""
	case !changedThere:
		return spec.ImportUnchanged, ""
	case in.table != nil && in.table.LastUpdatedMS < origins[0].SourceMS:
		return "", "this metadata file is older than the one that was imported, " + origins[0].Source
	}
	return spec.ImportUpdated, ""
}
