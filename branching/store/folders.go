package store

import "context"

// Folder was made for the files of one table, view or function.
type Folder struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
	// Unregistered is set once the table has been unregistered, and so may belong to someone else.
	Unregistered bool `db:"released"`
}

// AddFolder records a folder and the claim on it, unless it is known.
func (tx *Tx) AddFolder(location, uuid string) error {
	if err := tx.AddTableFolder(location, uuid); err != nil {
		return err
	}
	return tx.execNow(`INSERT INTO folders (location, uuid, released)
		VALUES (?, ?, EXISTS (SELECT 1 FROM folders WHERE uuid = ? AND released)) ON CONFLICT (location) DO NOTHING`,
		location, uuid, uuid)
}

// MarkUnregistered gives up a table's folders.
func (tx *Tx) MarkUnregistered(uuid string) error {
	return tx.execNow(`UPDATE folders SET released = TRUE WHERE uuid = ?`, uuid)
}

// Folders returns up to limit folders whose locations sort after the given one.
func (r Reader) Folders(ctx context.Context, after string, limit int) (folders []Folder, err error) {
	err = r.list(ctx, &folders,
		`SELECT location, uuid, released FROM folders WHERE location > ? ORDER BY location LIMIT ?`, after, limit)
	return folders, err
}

// FoldersOf returns the folders of one table.
func (r Reader) FoldersOf(ctx context.Context, uuid string) (folders []Folder, err error) {
	err = r.list(ctx, &folders, `SELECT location, uuid, released FROM folders WHERE uuid = ?`, uuid)
	return folders, err
}

// FoldersAround returns the innermost folder that is, or holds, a canonical location, if there is one.
func (r Reader) FoldersAround(ctx context.Context, location string) ([]Folder, error) {
	return innermost(location, func(folder string) (folders []Folder, err error) {
		err = r.list(ctx, &folders, `SELECT location, uuid, released FROM folders WHERE location = ?`, folder)
		return folders, err
	})
}
