package catalog

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Import registers a table, view or namespace, and can be repeated. It records where each table or view came from, so a
// later import can tell which side has changed.
func (c *Catalog) Import(ctx context.Context, branch string, request spec.ImportRequest) (spec.Imported, error) {
	if err := access.Of(ctx).Administer("import"); err != nil {
		return spec.Imported{}, err
	}
	at, err := ref.Parse(branch)
	if err != nil {
		return spec.Imported{}, err
	}
	if err := checkImport(request); err != nil {
		return spec.Imported{}, err
	}
	name := Name{at, request.Identifier}
	return branching.Write(ctx, c.lake, at, request.CommitOptions, func(d *branching.Draft) (spec.Imported, error) {
		if name.Name == "" {
			return c.importNamespace(ctx, d, name, request)
		}
		result, err := c.importFile(ctx, d, name, request)
		if warehouse.IsPermanent(err) {
			// A 503 would stop the whole import for one table that the server may not read.
			return result, fault.BadRequest.Errorf("%w", err)
		}
		return result, err
	})
}

func checkImport(request spec.ImportRequest) error {
	isNamespace := request.Identifier.Name == ""
	switch {
	case request.Take != "" && request.Take != spec.TakeSource && request.Take != spec.TakeTarget:
		return fault.BadRequest.Errorf("take is source or target, not %.40q", request.Take)
	case isNamespace != (request.MetadataLocation == ""), !isNamespace && len(request.NamespaceProperties) > 0:
		return fault.BadRequest.Errorf("a table or view has a name and a metadata-location; a namespace has neither, and " +
			"may have namespace-properties")
	case strings.Contains(request.Identifier.Namespace.String(), "@"):
		return fault.BadRequest.Errorf("a namespace cannot have @ in its name, since namespace@ref reaches another ref")
	}
	return nil
}

// importNamespace does not change a namespace that exists.
func (c *Catalog) importNamespace(
	ctx context.Context, d *branching.Draft, name Name, request spec.ImportRequest,
) (spec.Imported, error) {
	result := spec.Imported{Kind: spec.KindNamespace, Identifier: name.Identifier, Status: spec.ImportUnchanged}
	item, err := lookUp(ctx, d, spec.KindNamespace, name.Identifier)
	if err != nil || item.Entry != nil {
		return result, err
	}
	result.Status = spec.ImportAdded
	// The location only says where new tables go, so a bad location must not block the import of existing tables.
	properties := maps.Clone(request.NamespaceProperties)
	if location := properties[locationProperty]; location != "" && c.checkCanHoldTables(location) != nil {
		delete(properties, locationProperty)
		result.Warning = fmt.Sprintf("its location %.400q is left out, so new tables go in the warehouse; the server's "+
			"--allow-location can permit it", location)
	}
	if request.DryRun {
		return result, nil
	}
	return result, c.createNamespace(ctx, d, name, properties)
}

// incoming is a metadata file of another catalog.
type incoming struct {
	kind spec.Kind
	uuid string
	// source is the file's canonical location.
	source string
	// One of table and view is set.
	table *iceberg.Table
	view  *iceberg.View
}

func (c *Catalog) readIncoming(ctx context.Context, d *branching.Draft, location string) (in incoming, err error) {
	if in.source, err = warehouse.Canonical(location); err != nil {
		return in, err
	}
	if in.table, err = readForeign(ctx, c, location, d.Batch.Table); err == nil {
		in.kind, in.uuid = spec.KindTable, in.table.UUID
		return in, nil
	}
	if view, viewErr := d.Batch.View(ctx, location); viewErr == nil {
		return incoming{kind: spec.KindView, uuid: view.UUID, source: in.source, view: view}, nil
	}
	return in, err
}

func (c *Catalog) importFile(
	ctx context.Context, d *branching.Draft, name Name, request spec.ImportRequest,
) (result spec.Imported, err error) {
	in, err := c.readIncoming(ctx, d, request.MetadataLocation)
	if err != nil {
		return result, err
	}
	item, err := lookUp(ctx, d, in.kind, name.Identifier)
	if err != nil {
		return result, err
	}
	result = spec.Imported{Kind: in.kind, Identifier: name.Identifier, UUID: in.uuid}
	result.Status, err = c.importStatus(ctx, d, item, in, request.Take)
	if err != nil || result.Status == spec.ImportUnchanged || result.Status == spec.ImportKept {
		return result, err
	}
	if err := c.checkIncoming(ctx, in); err != nil || request.DryRun {
		return result, err
	}

	// Freeing the name first lets a table replace a view, and gives the entry epochs that no other import has.
	if err := d.Put(ctx, item.Key, nil); err != nil {
		return result, err
	}
	record := store.Import{UUID: in.uuid, Source: in.source}
	if in.table != nil {
		record.SourceMS = in.table.LastUpdatedMS
		_, err = c.registerTable(ctx, d, name, request.MetadataLocation, false)
	} else {
		_, err = c.registerView(ctx, d, name, request.MetadataLocation, false)
	}
	if err != nil {
		return result, err
	}
	made, err := d.Get(ctx, item.Key)
	if err != nil {
		return result, err
	}
	record.Definition, record.Revision = int64(made.Definition), int64(made.Revision)
	d.InTx(func(tx *store.Tx) error { return tx.AddImport(record) })
	d.Message = fmt.Sprintf("Import %s %s\n\nFrom %s", in.kind, name, in.source)
	return result, nil
}

// checkIncoming refuses metadata that points outside the allowed locations, and a table whose current manifest list
// cannot be read.
func (c *Catalog) checkIncoming(ctx context.Context, in incoming) error {
	if in.view != nil {
		return c.checkLocations(in.view.Location, in.view.Properties)
	}
	if err := c.checkLocations(in.table.Location, in.table.Properties); err != nil {
		return err
	}
	current := in.table.Current()
	if current == nil {
		return nil
	}
	if _, _, err := c.lake.Files().ManifestsUncached(ctx, current); err != nil {
		return fmt.Errorf("its current snapshot cannot be read: %w", err)
	}
	return nil
}
