package store

import (
	"context"
	"iter"
	"strings"
)

// Folder is a folder that GC may sweep, because it was made for the files of one table, view or function. Every Folder
// is also a TableFolder.
type Folder struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
	// Unregistered is set once the table has been unregistered, since another catalog may then own the files.
	Unregistered bool `db:"released"`
}

// AddFolder records a Folder and its TableFolder, unless they are recorded already.
func (tx *Tx) AddFolder(location, uuid string) error {
	if err := tx.AddTableFolder(location, uuid); err != nil {
		return err
	}
	return tx.execNow(`INSERT INTO folders (location, uuid, released)
		VALUES (?, ?, EXISTS (SELECT 1 FROM folders WHERE uuid = ? AND released)) ON CONFLICT (location) DO NOTHING`,
		location, uuid, uuid)
}

// MarkUnregistered keeps GC out of a table's folders from now on.
func (tx *Tx) MarkUnregistered(uuid string) error {
	return tx.execNow(`UPDATE folders SET released = TRUE WHERE uuid = ?`, uuid)
}

// Folders yields every folder, in the order of their locations. It reads a page at a time.
func (r Reader) Folders(ctx context.Context) iter.Seq2[Folder, error] {
	const (
		query    = `SELECT location, uuid, released FROM folders WHERE location > ? ORDER BY location LIMIT ?`
		pageSize = 10_000
	)
	return func(yield func(Folder, error) bool) {
		after := ""
		for {
			var page []Folder
			if err := r.list(ctx, &page, query, after, pageSize); err != nil {
				yield(Folder{}, err)
				return
			}
			for _, folder := range page {
				if !yield(folder, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			after = page[len(page)-1].Location
		}
	}
}

// FoldersOf returns the folders of one table.
func (r Reader) FoldersOf(ctx context.Context, uuid string) (folders []Folder, err error) {
	err = r.list(ctx, &folders, `SELECT location, uuid, released FROM folders WHERE uuid = ?`, uuid)
	return folders, err
}

// FoldersAround returns the innermost folder that is or contains a canonical location, or nothing.
func (r Reader) FoldersAround(ctx context.Context, location string) ([]Folder, error) {
	return innermost(location, func(folder string) (folders []Folder, err error) {
		err = r.list(ctx, &folders, `SELECT location, uuid, released FROM folders WHERE location = ?`, folder)
		return folders, err
	})
}

// MaxFolderBytes is twice the longest key that the clouds accept, and short enough for a PostgreSQL index.
const MaxFolderBytes = 2048

// TableFolder is a canonical folder in which a table or view may keep files. It decides access to storage. The SQL
// table is named claims.
type TableFolder struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
}

// AddTableFolder records a table folder, unless it is recorded already. Unlike AddFolder, it does not let GC sweep it.
func (tx *Tx) AddTableFolder(location, uuid string) error {
	return tx.execNow(`INSERT INTO claims (location, uuid) VALUES (?, ?) ON CONFLICT (location, uuid) DO NOTHING`,
		[]byte(location), uuid)
}

// TableFoldersOf returns the table folders of one table, sorted by location.
func (r Reader) TableFoldersOf(ctx context.Context, uuid string) (folders []TableFolder, err error) {
	err = r.list(ctx, &folders, `SELECT location, uuid FROM claims WHERE uuid = ? ORDER BY location`, uuid)
	return folders, err
}

// TableFoldersAround finds the innermost table folder that is or contains a canonical location. It returns one row for
// each table that has the folder.
func (r Reader) TableFoldersAround(ctx context.Context, location string) ([]TableFolder, error) {
	return innermost(location, func(folder string) (folders []TableFolder, err error) {
		err = r.list(ctx, &folders, `SELECT location, uuid FROM claims WHERE location = ?`, []byte(folder))
		return folders, err
	})
}

// innermost queries a location and then each of its parent folders, and returns the first rows that it finds.
func innermost[T any](location string, rowsAt func(folder string) ([]T, error)) ([]T, error) {
	for folder := location; strings.Contains(folder, "://"); folder = folder[:strings.LastIndex(folder, "/")] {
		if len(folder) > MaxFolderBytes {
			continue
		}
		if rows, err := rowsAt(folder); len(rows) > 0 || err != nil {
			return rows, err
		}
	}
	return nil, nil
}

// HoldsOtherTableFolder reports whether a folder is or contains a table folder of another table than uuid.
func (r Reader) HoldsOtherTableFolder(ctx context.Context, folder, uuid string) (bool, error) {
	var found []TableFolder
	// "0" is the byte after "/".
	err := r.list(ctx, &found, `SELECT location, uuid FROM claims
		WHERE location >= ? AND location < ? AND (location = ? OR location >= ?) AND uuid <> ? LIMIT 1`,
		[]byte(folder), []byte(folder+"0"), []byte(folder), []byte(folder+"/"), uuid)
	return len(found) > 0, err
}

// Staging is a create that was staged and is not yet committed.
type Staging struct {
	UUID      string `db:"uuid"`
	Principal string `db:"principal"`
	Key       []byte `db:"entry_key"`
}

// AddStaging records a staged create.
func (tx *Tx) AddStaging(s Staging) error {
	return tx.execNow(`INSERT INTO stagings (uuid, principal, entry_key) VALUES (?, ?, ?)`, s.UUID, s.Principal, s.Key)
}

// EndStaging deletes the record of a staged create, if it exists.
func (tx *Tx) EndStaging(uuid string) error {
	return tx.execNow(`DELETE FROM stagings WHERE uuid = ?`, uuid)
}

// Staging returns the staged create of that UUID, or nil.
func (r Reader) Staging(ctx context.Context, uuid string) (*Staging, error) {
	return optional[Staging](ctx, r, `SELECT uuid, principal, entry_key FROM stagings WHERE uuid = ?`, uuid)
}
