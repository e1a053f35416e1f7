package catalog

import (
	"bytes"
	"context"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// Function is a function's metadata with its location.
type Function = Loaded[*iceberg.Function]

// LoadFunction returns a function as the ref has it.
func (c *Catalog) LoadFunction(ctx context.Context, name Name) (Function, error) {
	return load(ctx, c, spec.KindFunction, name, func(e *entry.Entry) (*iceberg.Function, error) {
		return c.lake.Files().Function(ctx, e.MetadataLocation)
	})
}

// RegisterFunction registers the file at given.Location. If the location is empty, it stores given.Metadata.
func (c *Catalog) RegisterFunction(ctx context.Context, name Name, given Function, overwrite bool) (Function, error) {
	return write(ctx, c, name.Ref, c.lake.Files().Function, func(d *branching.Draft) (Function, error) {
		function := given
		item, namespace, err := checkNameFree(ctx, d.Head, d, spec.KindFunction, name.Identifier, overwrite)
		if err != nil {
			return function, err
		}
		if function.Location != "" {
			function.Metadata, err = c.readForeignFunction(ctx, d, function.Location)
		} else {
			folder := c.defaultLocation(namespace, name.Name, function.Metadata.UUID)
			function.Location, err = c.storeFunction(ctx, d, item.Entry, function.Metadata, folder)
		}
		if err != nil {
			return function, err
		}
		d.Message = "Register function " + name.String()
		return function, d.Put(ctx, item.Key, &entry.Entry{
			Kind: spec.KindFunction, UUID: function.Metadata.UUID, MetadataLocation: function.Location,
		})
	})
}

// checkUUIDFree keeps a function from using the UUID of a table or view, since the client chooses a function's UUID.
func (c *Catalog) checkUUIDFree(ctx context.Context, uuid string) error {
	rights := access.Of(ctx)
	if rights.IsAdmin() {
		return nil
	}
	folders, err := c.lake.Store().TableFoldersOf(ctx, uuid)
	if len(folders) > 0 {
		return rights.Refuse("give a function the UUID "+uuid, "the admin privilege; draw a new one")
	}
	return err
}

func (c *Catalog) readForeignFunction(
	ctx context.Context, d *branching.Draft, location string,
) (*iceberg.Function, error) {
	function, err := readForeign(ctx, c, location, d.Batch.Function)
	if err != nil {
		return nil, err
	}
	return function, reach.CheckFilesExist(ctx, c.lake, location, nil)
}

// storeFunction adds the function's file to the draft, unless the old entry's file has the same content.
func (c *Catalog) storeFunction(
	ctx context.Context, d *branching.Draft, old *entry.Entry, function *iceberg.Function, folder string,
) (location string, err error) {
	if err := c.checkUUIDFree(ctx, function.UUID); err != nil {
		return "", err
	}
	if old == nil {
		return d.Batch.PutFunction(function, folder, "")
	}
	stored, err := d.Batch.Function(ctx, old.MetadataLocation)
	if err == nil && bytes.Equal(stored.JSON(), function.JSON()) {
		return old.MetadataLocation, nil
	}
	return d.Batch.PutFunction(function, folder, old.MetadataLocation)
}
