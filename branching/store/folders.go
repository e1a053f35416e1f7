package store

import "context"

// Folder was made for the files of one table, view or function.
type Folder struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
	// Released is set once the table has been unregistered, and so may belong to someone else.
	Released bool `db:"released"`
}

// AddFolder records a folder and the claim on it, unless it is known.
func (tx *Tx) AddFolder(location, uuid string) error {
	if err := tx.AddClaim(location, uuid); err != nil {
		return err
	}
	return tx.execNow(`INSERT INTO folders (location, uuid, released)
		VALUES (?, ?, EXISTS (SELECT 1 FROM folders WHERE uuid = ? AND released)) ON CONFLICT (location) DO NOTHING`,
		location, uuid, uuid)
}

// ReleaseFolders gives up a table's folders.
func (tx *Tx) ReleaseFolders(uuid string) error {
	return tx.execNow(`UPDATE folders SET released = TRUE WHERE uuid = ?`, uuid)
}

// Folders returns up to limit folders whose locations sort after the given one.
func (s *Store) Folders(ctx context.Context, after string, limit int) (folders []Folder, err error) {
	err = s.list(ctx, nil, &folders,
		`SELECT location, uuid, released FROM folders WHERE location > ? ORDER BY location LIMIT ?`, after, limit)
	return folders, err
}

// FoldersOf returns the folders of one table.
func (v View) FoldersOf(ctx context.Context, uuid string) (folders []Folder, err error) {
	err = v.store.list(ctx, v.batch, &folders, `SELECT location, uuid, released FROM folders WHERE uuid = ?`, uuid)
	return folders, err
}

// FoldersAround returns the innermost folder that is, or holds, a canonical location, if there is one.
func (v View) FoldersAround(ctx context.Context, location string) ([]Folder, error) {
	return innermost(location, func(folder string) (folders []Folder, err error) {
		err = v.store.list(ctx, v.batch, &folders, `SELECT location, uuid, released FROM folders WHERE location = ?`, folder)
		return folders, err
	})
}
