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

// RegisterFunction adopts the file at given.Location, or if that is empty stores given.Metadata.
func (c *Catalog) RegisterFunction(ctx context.Context, name Name, given Function, overwrite bool) (Function, error) {
	return write(ctx, c, name.Ref, c.lake.Files().Function, func(d *branching.Draft) (Function, error) {
		function := given
		item, namespace, err := vacant(ctx, d.Head, d, spec.KindFunction, name.Identifier, overwrite)
		if err != nil {
			return function, err
		}
		if function.Location != "" {
			if function.Metadata, err = readForeign(ctx, c, function.Location, d.Batch.Function); err == nil {
				err = reach.CheckFilesExist(ctx, c.lake, function.Location, nil)
			}
		} else if err = c.checkUUIDFree(ctx, function.Metadata.UUID); err == nil {
			function.Location, err = storeFunction(ctx, d, item.Entry, function.Metadata,
				c.defaultLocation(namespace, name.Name, function.Metadata.UUID))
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

// checkUUIDFree keeps a function, whose UUID is the client's choice, from passing for another name of a table or view.
func (c *Catalog) checkUUIDFree(ctx context.Context, uuid string) error {
	rights := access.Of(ctx)
	if rights.IsAdmin() {
		return nil
	}
	claims, err := c.lake.Store().TableFoldersOf(ctx, uuid)
	if len(claims) > 0 {
		return rights.Refuse("give a function the UUID "+uuid, "the admin privilege; draw a new one")
	}
	return err
}

func storeFunction(
	ctx context.Context, d *branching.Draft, old *entry.Entry, function *iceberg.Function, folder string,
) (location string, err error) {
	if old == nil {
		return d.Batch.PutFunction(function, folder, "")
	}
	if stored, err := d.Batch.Function(ctx, old.MetadataLocation); err == nil &&
		bytes.Equal(stored.JSON(), function.JSON()) {
		return old.MetadataLocation, nil
	}
	return d.Batch.PutFunction(function, folder, old.MetadataLocation)
}
