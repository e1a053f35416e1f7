package entry

import (
	"maps"
	"math/rand/v2"

	"github.com/icefork/icefork/spec"
)

// Entry is a namespace, table, view or function. Once shared it is never changed.
type Entry struct {
	Kind spec.Kind
	// Properties belongs to a namespace. The other kinds have all the rest instead.
	Properties map[string]string

	UUID             string
	MetadataLocation string
	// Rows and Bytes total the files of a table's current snapshot.
	Rows, Bytes int64
	Epochs

	// SchemaOnly marks a table that was emptied for a schema-only branch.
	SchemaOnly bool
	// Original is the table that an emptied one stands for, until it is written to.
	Original *Entry
}

// Epochs are random numbers that are drawn anew when something happens to a
// table. Equal tokens in two of its versions prove that it did not happen in
// between. Each is drawn whenever the one below it is.
type Epochs struct {
	// Revision is drawn by every change but the expiry of snapshots.
	Revision uint64
	// RowEpoch is drawn by everything that can change or remove a row.
	RowEpoch uint64
	// Lineage is drawn when the table is set to another state, rather than written
	// to: rollback, restore, reset, revert, cherry-pick, or a conflict settled by hand.
	Lineage uint64
	// Definition is drawn by CREATE and by CREATE OR REPLACE.
	Definition uint64
}

// ChangeKind is how deep a change to a table goes.
type ChangeKind int

// The impacts, each named for the deepest token that it draws.
const (
	Housekeeping ChangeKind = iota
	NewRevision
	NewRowEpoch
	NewLineage
	NewDefinition
)

// After returns the tokens that follow a change.
func (t Epochs) After(impact ChangeKind) Epochs {
	for _, token := range []*uint64{&t.Revision, &t.RowEpoch, &t.Lineage, &t.Definition}[:impact] {
		*token = rand.Uint64() //nolint:gosec // tokens need to differ, not to be secret
	}
	return t
}

// After returns a copy of the entry with the tokens that follow a change. Only tables need one.
func (e *Entry) After(impact ChangeKind) *Entry {
	if !e.IsTable() {
		return e
	}
	changed := *e
	changed.Epochs = e.Epochs.After(impact)
	return &changed
}

// IsTable reports whether there is an entry, and it is a table.
func (e *Entry) IsTable() bool { return e != nil && e.Kind == spec.KindTable }

// SameContent reports whether a reader sees the same in both entries, which may be nil.
func SameContent(a, b *Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.UUID == b.UUID && a.MetadataLocation == b.MetadataLocation &&
		a.SchemaOnly == b.SchemaOnly && maps.Equal(a.Properties, b.Properties)
}

// Unchanged reports whether nothing but housekeeping lies between two entries, which may be nil.
func Unchanged(a, b *Entry) bool {
	if a.IsTable() && b.IsTable() {
		return a.UUID == b.UUID && a.Revision == b.Revision
	}
	return SameContent(a, b)
}

// Item is an entry under its key.
type Item struct {
	Key Key
	*Entry
}

// UUIDOf returns "" for a namespace, and for nil.
func UUIDOf(e *Entry) string {
	if e == nil {
		return ""
	}
	return e.UUID
}
