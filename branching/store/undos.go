package store

import "context"

// Undo says that a commit changed some tables and views as the step from the commit FromID to the commit ToID would.
// The graph of commits cannot tell: it still has the work that a revert, reset or restore took away.
type Undo struct {
	Position
	// FromID is 0 for a step from nothing, which only brings work back.
	FromID int64 `db:"from_id"`
	ToID   int64 `db:"to_id"`
	// UUIDs is a list with spaces between.
	UUIDs string `db:"uuids"`
}

// Undos returns the undos of all commits in a range of generations, each after those of its ancestors.
func (r Reader) Undos(ctx context.Context, lowest, highest int64) (undos []Undo, err error) {
	err = r.list(ctx, &undos, `SELECT commit_id, generation, from_id, to_id, uuids FROM undos
		WHERE generation BETWEEN ? AND ? ORDER BY generation`, lowest, highest)
	return undos, err
}

// AddUndo stores an undo.
func (tx *Tx) AddUndo(u Undo) error {
	return tx.execNow(`INSERT INTO undos (commit_id, generation, from_id, to_id, uuids) VALUES (?, ?, ?, ?, ?)`,
		u.CommitID, u.Generation, u.FromID, u.ToID, u.UUIDs)
}
