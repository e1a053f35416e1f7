package catalog

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Rename gives a table or view another name on the same branch. No file moves.
func (c *Catalog) Rename(ctx context.Context, kind spec.Kind, from Name, to spec.Identifier) error {
	return c.change(ctx, from.Ref, func(d *branching.Draft) error {
		old, err := existing(ctx, d, kind, from.Identifier)
		if err != nil {
			return err
		}
		destination, _, err := checkNameFree(ctx, d.Head, d, kind, to, false)
		if destination.Entry != nil {
			return fault.AlreadyExists.Errorf("Cannot rename %s to %s. %s already exists", from, to, title(destination.Kind))
		}
		if err != nil {
			return err
		}
		d.Message = fmt.Sprintf("Rename %s %s to %s", kind, from, to)
		renamed := *old.Entry
		renamed.Original = nil
		if err := d.Put(ctx, old.Key, nil); err != nil {
			return err
		}
		return d.Put(ctx, destination.Key, &renamed)
	})
}

// Drop removes an entry. It deletes no file, since other refs and past commits may need the files.
func (c *Catalog) Drop(ctx context.Context, kind spec.Kind, name Name) error {
	return c.change(ctx, name.Ref, func(d *branching.Draft) error {
		item, err := existing(ctx, d, kind, name.Identifier)
		if err != nil {
			return err
		}
		if kind == spec.KindNamespace {
			if err := checkEmpty(ctx, d, item); err != nil {
				return err
			}
		}
		d.Message = fmt.Sprintf("Drop %s %s", kind, name)
		return d.Put(ctx, item.Key, nil)
	})
}

func checkEmpty(ctx context.Context, d *branching.Draft, namespace entry.Item) error {
	child, err := d.Head.FirstBeneath(ctx, namespace.Key)
	if child.Entry != nil {
		return fault.NamespaceNotEmpty.Errorf("Namespace %s is not empty: it holds the %s %s",
			namespace.Key, child.Kind, child.Key)
	}
	return err
}
