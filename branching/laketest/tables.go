package laketest

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// CreateNamespace makes a namespace with those properties.
func (l *Lake) CreateNamespace(branch, name string, keysAndValues ...string) {
	l.T.Helper()
	l.OK(l.TryCreateNamespace(branch, name, keysAndValues...))
}

// TryCreateNamespace is CreateNamespace that may fail.
func (l *Lake) TryCreateNamespace(branch, name string, keysAndValues ...string) error {
	return l.Catalog.CreateNamespace(l.Ctx, l.Name(branch, NamespaceID(name)), Pairs(keysAndValues...))
}

// CreateTable makes an empty table for the engine's rows.
func (l *Lake) CreateTable(branch, table string, formatVersion int, partitionBy ...string) {
	l.T.Helper()
	l.OK(ErrorOf(l.Catalog.CreateTable(l.Ctx, l.Name(branch, ID(table)), sim.Definition(formatVersion, partitionBy...))))
}

// TryCreateTable makes an unpartitioned table of format version 2.
func (l *Lake) TryCreateTable(branch, table string) error {
	return ErrorOf(l.Catalog.CreateTable(l.Ctx, l.Name(branch, ID(table)), sim.Definition(2)))
}

// DropTable drops a table.
func (l *Lake) DropTable(branch, table string) {
	l.T.Helper()
	l.OK(l.Catalog.Drop(l.Ctx, spec.KindTable, l.Name(branch, ID(table))))
}

// RenameTable gives a table another name.
func (l *Lake) RenameTable(branch, from, to string) {
	l.T.Helper()
	l.OK(l.Catalog.Rename(l.Ctx, spec.KindTable, l.Name(branch, ID(from)), ID(to)))
}

// HasTable reports whether a table exists at a ref.
func (l *Lake) HasTable(at, table string) bool {
	l.T.Helper()
	err := l.Catalog.Exists(l.Ctx, spec.KindTable, l.Name(at, ID(table)))
	if errors.Is(err, fault.NoSuchTable) {
		return false
	}
	l.OK(err)
	return true
}

// Load returns a table as a ref has it.
func (l *Lake) Load(at, table string) catalog.Table {
	l.T.Helper()
	loaded, err := l.Catalog.LoadTable(l.Ctx, l.Name(at, ID(table)))
	l.OK(err)
	return loaded
}

// Metadata returns the metadata of Orders.
func (l *Lake) Metadata(at string) *iceberg.Table {
	l.T.Helper()
	return l.Load(at, Orders).Metadata
}

// TrySetProperty commits a table's property, with no requirement.
func (l *Lake) TrySetProperty(branch, table, key, value string) error {
	var commit sim.Commit
	updates := fmt.Appendf(nil, `[{"action": "set-properties", "updates": {%q: %q}}]`, key, value)
	if err := json.Unmarshal(updates, &commit.Updates); err != nil {
		return err
	}
	return l.TrySend(l.Name(branch, ID(table)), commit)
}

// StoreProperty sets a table's property past the catalog's safeguards, as an earlier release may have.
func (l *Lake) StoreProperty(branch, table, name, value string) {
	l.T.Helper()
	key, err := entry.Relations.Key(ID(table))
	l.OK(err)
	target, err := ref.Parse(branch)
	l.OK(err)
	_, err = branching.Write(l.Ctx, l.Lake, target, spec.CommitOptions{}, func(d *branching.Draft) (bool, error) {
		old, err := d.Get(l.Ctx, key)
		l.OK(err)
		stored, err := d.Batch.TableOf(l.Ctx, old)
		l.OK(err)
		edit := stored.Edit()
		edit.Properties[name] = value
		stored, err = edit.Finish(old.MetadataLocation, l.Now())
		l.OK(err)
		next, err := d.Batch.PutVersion(l.Ctx, old, stored, entry.NewRevision)
		l.OK(err)
		d.Message = "Set " + name
		return true, d.Put(l.Ctx, key, next)
	})
	l.OK(err)
}
