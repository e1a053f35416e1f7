package branching

import (
	"context"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// ReadTable reads the metadata of an entry.
func ReadTable(ctx context.Context, files *iceberg.Files, e *entry.Entry) (*iceberg.Table, error) {
	table, err := files.Table(ctx, e.MetadataLocation)
	if err != nil {
		return nil, err
	}
	// A table's writers can overwrite its files, and with another's UUID would gain that one's folders.
	if table.UUID != e.UUID {
		return nil, fault.BadRequest.Errorf("%s has been overwritten with another table's metadata: drop the table, and restore it from an earlier commit", e.MetadataLocation)
	}
	return table, nil
}

// NextTableEntry stages the metadata file of a table's next version, and returns its entry. Old is nil for the first.
func NextTableEntry(ctx context.Context, files *iceberg.Files, old *entry.Entry, table *iceberg.Table, impact entry.Impact) (*entry.Entry, error) {
	previous := ""
	if old != nil {
		previous = old.MetadataLocation
	}
	location, err := files.PutTable(table, previous)
	if err != nil {
		return nil, err
	}
	return TableEntry(ctx, files, old, table, location, impact)
}

// TableEntry returns the entry that follows old for the table stored at location.
func TableEntry(ctx context.Context, files *iceberg.Files, old *entry.Entry, table *iceberg.Table, location string, impact entry.Impact) (*entry.Entry, error) {
	e := &entry.Entry{Kind: spec.KindTable, UUID: table.UUID, MetadataLocation: location}
	if old != nil {
		e.Tokens, e.SchemaOnly = old.Tokens, old.SchemaOnly
	}
	e.Tokens = e.Tokens.After(impact)
	var err error
	// The size only informs, so a snapshot that does not tell it is no reason to refuse a commit.
	if e.Rows, e.Bytes, err = files.Size(ctx, table); iceberg.Unreadable(err) {
		err = nil
	}
	return e, err
}
