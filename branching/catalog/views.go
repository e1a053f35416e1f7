package catalog

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// View is a view's metadata with its location.
type View = Loaded[*iceberg.View]

// LoadView returns a view as the ref has it.
func (c *Catalog) LoadView(ctx context.Context, name Name) (View, error) {
	return load(ctx, c, spec.KindView, name, func(e *entry.Entry) (*iceberg.View, error) {
		return c.lake.Files().View(ctx, e.MetadataLocation)
	})
}

// CreateView creates a view with one version.
func (c *Catalog) CreateView(ctx context.Context, name Name, definition iceberg.ViewDefinition) (View, error) {
	return write(ctx, c, name.Ref, c.lake.Files().View, func(d *branching.Draft) (View, error) {
		item, namespace, err := checkNameFree(ctx, d.Head, d, spec.KindView, name.Identifier, false)
		if err != nil {
			return View{}, err
		}
		id, placed := uuid.NewString(), definition
		placed.Location = cmp.Or(placed.Location, c.defaultLocation(namespace, name.Name, id))
		view, err := iceberg.NewView(placed, id, c.lake.Now())
		if err != nil {
			return View{}, err
		}
		recordFolders, err := c.authorizeCreate(ctx, namespace, viewPaths(view), foldersNamedFor(id, view.Location))
		if err != nil {
			return View{}, err
		}
		d.Message = "Create view " + name.String()
		d.InTx(recordFolders)
		return c.putView(ctx, d, item.Key, view, "")
	})
}

// CommitView checks the requirements and applies the updates.
func (c *Catalog) CommitView(
	ctx context.Context, name Name, requirements []iceberg.ViewRequirement, updates []iceberg.ViewUpdate,
) (View, error) {
	return write(ctx, c, name.Ref, c.lake.Files().View, func(d *branching.Draft) (View, error) {
		item, err := existing(ctx, d, spec.KindView, name.Identifier)
		if err != nil {
			return View{}, err
		}
		before, err := d.Batch.View(ctx, item.MetadataLocation)
		if err != nil {
			return View{}, err
		}
		for _, requirement := range requirements {
			if err := requirement.Check(before); err != nil {
				return View{}, err
			}
		}
		after, err := before.Apply(updates, c.lake.Now())
		if err != nil || after == before {
			return View{item.MetadataLocation, before}, err
		}
		if err := c.assignMovedFolders(ctx, d, name.Identifier, viewPaths(before), viewPaths(after)); err != nil {
			return View{}, err
		}
		d.Message = "Update view " + name.String()
		return c.putView(ctx, d, item.Key, after, item.MetadataLocation)
	})
}

// RegisterView registers a view's metadata file.
func (c *Catalog) RegisterView(ctx context.Context, name Name, location string) (View, error) {
	return write(ctx, c, name.Ref, c.lake.Files().View, func(d *branching.Draft) (View, error) {
		return c.registerView(ctx, d, name, location, false)
	})
}

func (c *Catalog) registerView(
	ctx context.Context, d *branching.Draft, name Name, location string, overwrite bool,
) (View, error) {
	item, namespace, err := checkNameFree(ctx, d.Head, d, spec.KindView, name.Identifier, overwrite)
	if err != nil {
		return View{}, err
	}
	view, err := readForeign(ctx, c, location, d.Batch.View)
	if err != nil {
		return View{}, err
	}
	if _, err := c.checkReregister(ctx, d, view.UUID); err != nil {
		return View{}, err
	}
	if err := reach.CheckFilesExist(ctx, c.lake, location, nil); err != nil {
		return View{}, err
	}
	if err := c.assignFolders(ctx, d, namespace, filePaths{}, viewPaths(view)); err != nil {
		return View{}, err
	}
	d.Message = "Register view " + name.String()
	return c.putViewEntry(ctx, d, item.Key, View{location, view})
}

func (c *Catalog) putView(
	ctx context.Context, d *branching.Draft, key entry.Key, view *iceberg.View, previous string,
) (View, error) {
	location, err := d.Batch.PutView(view, previous)
	if err != nil {
		return View{}, err
	}
	return c.putViewEntry(ctx, d, key, View{location, view})
}

func (c *Catalog) putViewEntry(ctx context.Context, d *branching.Draft, key entry.Key, view View) (View, error) {
	if err := c.checkLocations(view.Metadata.Location, view.Metadata.Properties); err != nil {
		return View{}, err
	}
	return view, d.Put(ctx, key, &entry.Entry{
		Kind: spec.KindView, UUID: view.Metadata.UUID, MetadataLocation: view.Location,
	})
}
