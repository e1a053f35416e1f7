package store

import (
	"context"
	"strings"
)

// MaxClaimBytes is twice the longest key that the clouds take, and within what PostgreSQL indexes.
const MaxClaimBytes = 2048

// Claim is a canonical folder in which a table or view may keep files. Each Folder is one too.
type Claim struct {
	Location string `db:"location"`
	UUID     string `db:"uuid"`
}

// AddClaim records a claim, unless it is known. GC does not come to sweep it.
func (tx *Tx) AddClaim(location, uuid string) error {
	return tx.execNow(`INSERT INTO claims (location, uuid) VALUES (?, ?) ON CONFLICT (location, uuid) DO NOTHING`,
		[]byte(location), uuid)
}

// ClaimsOf returns the claims of one table, in order.
func (v View) ClaimsOf(ctx context.Context, uuid string) (claims []Claim, err error) {
	err = v.store.list(ctx, v.batch, &claims, `SELECT location, uuid FROM claims WHERE uuid = ? ORDER BY location`, uuid)
	return claims, err
}

// ClaimsAround returns the claims on the innermost claimed folder that is, or holds, a canonical location.
func (v View) ClaimsAround(ctx context.Context, location string) ([]Claim, error) {
	return innermost(location, func(folder string) (claims []Claim, err error) {
		err = v.store.list(ctx, v.batch, &claims, `SELECT location, uuid FROM claims WHERE location = ?`, []byte(folder))
		return claims, err
	})
}

// innermost asks about a location and each folder above it, until one has rows.
func innermost[T any](location string, rowsAt func(folder string) ([]T, error)) ([]T, error) {
	for folder := location; strings.Contains(folder, "://"); folder = folder[:strings.LastIndex(folder, "/")] {
		if len(folder) > MaxClaimBytes {
			continue
		}
		if rows, err := rowsAt(folder); len(rows) > 0 || err != nil {
			return rows, err
		}
	}
	return nil, nil
}

// OthersClaimWithin reports whether another table has a claim on a folder, or on one beneath it.
func (v View) OthersClaimWithin(ctx context.Context, folder, uuid string) (bool, error) {
	var found []Claim
	// "0" is the byte after "/".
	err := v.store.list(ctx, v.batch, &found,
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
func (v View) Staging(ctx context.Context, uuid string) (*Staging, error) {
	return optional[Staging](ctx, v.store, v.batch, `SELECT uuid, principal, entry_key FROM stagings WHERE uuid = ?`, uuid)
}
