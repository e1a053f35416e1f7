package store

import (
	"context"
	"strings"
)

// MaxFolderBytes is twice the longest key that the clouds take, and within what PostgreSQL indexes.
const MaxFolderBytes = 2048

// TableFolder is a canonical folder in which a table or view may keep files. Each Folder is one too.
type TableFolder struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
}

// AddTableFolder records a claim, unless it is known. GC does not come to sweep it.
func (tx *Tx) AddTableFolder(location, uuid string) error {
	return tx.execNow(`INSERT INTO claims (location, uuid) VALUES (?, ?) ON CONFLICT (location, uuid) DO NOTHING`,
		[]byte(location), uuid)
}

// TableFoldersOf returns the claims of one table, in order.
func (r Reader) TableFoldersOf(ctx context.Context, uuid string) (claims []TableFolder, err error) {
	err = r.list(ctx, &claims, `SELECT location, uuid FROM claims WHERE uuid = ? ORDER BY location`, uuid)
	return claims, err
}

// TableFoldersAround returns the claims on the innermost claimed folder that is, or holds, a canonical location.
func (r Reader) TableFoldersAround(ctx context.Context, location string) ([]TableFolder, error) {
	return innermost(location, func(folder string) (claims []TableFolder, err error) {
		err = r.list(ctx, &claims, `SELECT location, uuid FROM claims WHERE location = ?`, []byte(folder))
		return claims, err
	})
}

// innermost asks about a location and each folder above it, until one has rows.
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

// HoldsOtherTableFolder reports whether another table has a claim on a folder, or on one beneath it.
func (r Reader) HoldsOtherTableFolder(ctx context.Context, folder, uuid string) (bool, error) {
	var found []TableFolder
	// "0" is the byte after "/".
	err := r.list(ctx, &found,
		`SELECT location, uuid FROM claims WHERE location >= ? AND location < ? AND (location = ? OR location >= ?) AND uuid <> ? LIMIT 1`,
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

// EndStaging forgets a staged create, if there is one.
func (tx *Tx) EndStaging(uuid string) error {
	return tx.execNow(`DELETE FROM stagings WHERE uuid = ?`, uuid)
}

// Staging returns the staged create of that UUID, or nil.
func (r Reader) Staging(ctx context.Context, uuid string) (*Staging, error) {
	return optional[Staging](ctx, r, `SELECT uuid, principal, entry_key FROM stagings WHERE uuid = ?`, uuid)
}
