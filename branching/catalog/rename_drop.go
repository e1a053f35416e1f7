package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg"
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
		destination, _, err := vacant(ctx, d.Head, d, kind, to, false)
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

// Drop removes an entry, and never a file: other refs and the past may need them.
func (c *Catalog) Drop(ctx context.Context, kind spec.Kind, name Name) error {
	return c.change(ctx, name.Ref, func(d *branching.Draft) error {
		item, err := existing(ctx, d, kind, name.Identifier)
		if err != nil {
			return err
		}
		switch kind {
		case spec.KindNamespace:
			err = checkEmpty(ctx, d, item)
		case spec.KindTable:
			err = c.checkDroppable(ctx, d, item)
		default:
		}
		if err != nil {
			return err
		}
		d.Message = fmt.Sprintf("Drop %s %s", kind, name)
		return d.Put(ctx, item.Key, nil)
	})
}

func checkEmpty(ctx context.Context, d *branching.Draft, namespace entry.Item) error {
	child, err := d.Head.FirstBeneath(ctx, namespace.Key)
	if child.Entry != nil {
		return fault.NamespaceNotEmpty.Errorf("Namespace %s is not empty: it holds the %s %s", namespace.Key, child.Kind, child.Key)
	}
	return err
}

func (c *Catalog) checkDroppable(ctx context.Context, d *branching.Draft, item entry.Item) error {
	table, err := branching.ReadTable(ctx, d.Files, item.Entry)
	switch {
	case iceberg.Unreadable(err):
		// No engine can find the files of such a table to delete them.
		return nil
	case err != nil || !enginesMayDelete(table):
		return err
	}
	return c.checkUnshared(ctx, d, item, "drop")
}

func enginesMayDelete(t *iceberg.Table) bool {
	return !strings.EqualFold(t.Properties[iceberg.GCEnabledProperty], "false")
}

// checkUnshared refuses a change after which an engine would delete files that another ref may need.
func (c *Catalog) checkUnshared(ctx context.Context, d *branching.Draft, item entry.Item, action string) error {
	holder, err := c.lake.OtherHolder(ctx, d, item)
	if holder == "" {
		return err
	}
	return fault.Forbidden.Errorf("cannot %s %s: with %s=true the engine would delete files, and %s holds the same table. Set %[3]s=false, or delete that first",
		action, item.Key, iceberg.GCEnabledProperty, holder)
}
