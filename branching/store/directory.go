package store

import (
	"context"
	"errors"
	"math/rand/v2"
)

// Directory is all that the database knows of who may call the server.
type Directory struct {
	Revision   int64  `db:"revision"`
	SigningKey string `db:"signing_key"`
	Principals []Principal
	Roles      []Role
}

// Principal is a name that signs in with a secret.
type Principal struct {
	Name       string `db:"name"`
	SecretID   string `db:"secret_id"`
	SecretHash []byte `db:"secret_hash"`
	// Roles is JSON.
	Roles []byte `db:"roles"`
	// CreatedAt is in microseconds.
	CreatedAt int64 `db:"created_at"`
}

// Role is a named list of grants, as JSON.
type Role struct {
	Name   string `db:"name"`
	Grants []byte `db:"grants"`
}

const (
	selectDirectory  = `SELECT revision, signing_key FROM directory`
	selectPrincipals = `SELECT name, secret_id, secret_hash, roles, created_at FROM principals`
	selectRoles      = `SELECT name, grants FROM roles`
)

// DirectoryRevision returns a number that every change of the directory raises.
func (r Reader) DirectoryRevision(ctx context.Context) (revision int64, err error) {
	err = r.get(ctx, &revision, `SELECT revision FROM directory`)
	return revision, err
}

// Directory returns the directory as it was at one moment.
func (r Reader) Directory(ctx context.Context) (Directory, error) {
	for {
		var d Directory
		if err := errors.Join(r.get(ctx, &d, selectDirectory),
			r.list(ctx, &d.Principals, selectPrincipals), r.list(ctx, &d.Roles, selectRoles)); err != nil {
			return d, err
		}
		if revision, err := r.DirectoryRevision(ctx); err != nil || revision == d.Revision {
			return d, err
		}
	}
}

// ReviseDirectory raises the revision and returns the directory. It must come before any change to that.
func (tx *Tx) ReviseDirectory(ctx context.Context) (d Directory, err error) {
	// The step is random, so that a change after a failover does not get the revision of one that was lost.
	if err := tx.execNow(`UPDATE directory SET revision = revision + ?`, 1+rand.Int64N(1<<30)); err != nil {
		return d, err
	}
	err = errors.Join(tx.get(ctx, &d, selectDirectory),
		tx.list(ctx, &d.Principals, selectPrincipals), tx.list(ctx, &d.Roles, selectRoles))
	return d, err
}

// SetSigningKey replaces the key that signs tokens.
func (tx *Tx) SetSigningKey(key string) error {
	return tx.execNow(`UPDATE directory SET signing_key = ?`, key)
}

// PutPrincipal stores a principal, in place of one of that name.
func (tx *Tx) PutPrincipal(p Principal) error {
	return tx.execNow(`INSERT INTO principals (name, secret_id, secret_hash, roles, created_at) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET secret_id = excluded.secret_id, secret_hash = excluded.secret_hash, roles = excluded.roles`,
		p.Name, p.SecretID, p.SecretHash, p.Roles, p.CreatedAt)
}

// DeletePrincipal removes a principal.
func (tx *Tx) DeletePrincipal(name string) error {
	return tx.execNow(`DELETE FROM principals WHERE name = ?`, name)
}

// PutRole stores a role, in place of one of that name.
func (tx *Tx) PutRole(r Role) error {
	return tx.execNow(
		`INSERT INTO roles (name, grants) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET grants = excluded.grants`, r.Name,
		r.Grants)
}

// DeleteRole removes a role.
func (tx *Tx) DeleteRole(name string) error {
	return tx.execNow(`DELETE FROM roles WHERE name = ?`, name)
}
