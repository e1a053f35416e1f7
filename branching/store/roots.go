package store

import "context"

// Home is where a lake was when a server last started on it.
type Home struct {
	Warehouse string `db:"warehouse"`
	// DatabaseFile is empty on PostgreSQL.
	DatabaseFile string `db:"database_file"`
}

// Home returns the lake's home, or nil if no server has recorded it.
func (r Reader) Home(ctx context.Context) (*Home, error) {
	return optional[Home](ctx, r, `SELECT warehouse, database_file FROM home`)
}

// SetHome replaces the lake's home.
func (tx *Tx) SetHome(home Home) error {
	if err := tx.execNow(`DELETE FROM home`); err != nil {
		return err
	}
	return tx.execNow(`INSERT INTO home (warehouse, database_file) VALUES (?, ?)`, home.Warehouse, home.DatabaseFile)
}

// Root is a warehouse or an allowed location that a server has started with.
type Root struct {
	Location string `db:"location"`
	// Confirmed is unset while the database may be a copy, whose original still writes to the root.
	Confirmed bool `db:"confirmed"`
}

// Roots returns all recorded roots.
func (r Reader) Roots(ctx context.Context) (roots []Root, err error) {
	err = r.list(ctx, &roots, `SELECT location, confirmed FROM roots`)
	return roots, err
}

// PutRoots inserts or updates roots.
func (tx *Tx) PutRoots(roots []Root) error {
	for _, root := range roots {
		err := tx.execNow(`INSERT INTO roots (location, confirmed) VALUES (?, ?)
			ON CONFLICT (location) DO UPDATE SET confirmed = excluded.confirmed`, root.Location, root.Confirmed)
		if err != nil {
			return err
		}
	}
	return nil
}
