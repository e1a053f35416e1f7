package store

import "context"

// Import records that a table or view was imported from another catalog's metadata file. It belongs to no branch:
// Definition and Revision are the entry's epochs, which show the entries that descend from it. For a view they are 0.
type Import struct {
	UUID       string `db:"uuid"`
	Definition int64  `db:"definition"`
	Revision   int64  `db:"revision"`
	// Source is the file's canonical location, and SourceMS a table's last-updated-ms there.
	Source   string `db:"source"`
	SourceMS int64  `db:"source_ms"`
}

// AddImport records an import, unless it is recorded already.
func (tx *Tx) AddImport(i Import) error {
	return tx.execNow(`INSERT INTO imports (uuid, definition, revision, source, source_ms) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (uuid, definition, source) DO NOTHING`, i.UUID, i.Definition, i.Revision, i.Source, i.SourceMS)
}

// ImportsOf returns the imports of one table or view, in the order in which the source wrote them.
func (r Reader) ImportsOf(ctx context.Context, uuid string) (imports []Import, err error) {
	err = r.list(ctx, &imports,
		`SELECT uuid, definition, revision, source, source_ms FROM imports WHERE uuid = ? ORDER BY source_ms`, uuid)
	return imports, err
}
