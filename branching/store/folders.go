package store

import (
	"context"
	"iter"
)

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

// FoldersAround returns the innermost folder that is, or holds, a canonical location, if there is one.
func (r Reader) FoldersAround(ctx context.Context, location string) ([]Folder, error) {
	return innermost(location, func(folder string) (folders []Folder, err error) {
		err = r.list(ctx, &folders, `SELECT location, uuid, released FROM folders WHERE location = ?`, folder)
		return folders, err
	})
}
