package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

// edit changes the directory in one transaction, and applies each change to its own copy too.
type edit struct {
	*directory
	tx *store.Tx
}

// applyEdit makes a change in tx, and fails if the change removes the last administrator.
func applyEdit(ctx context.Context, tx *store.Tx, change func(*edit) error) error {
	stored, err := tx.ReviseDirectory(ctx)
	if err != nil {
		return err
	}
	d, err := decodeDirectory(stored)
	if err != nil {
		return err
	}
	hadAdmin := d.hasAdmin()
	if err := change(&edit{d, tx}); err != nil {
		return err
	}
	if hadAdmin && !d.hasAdmin() {
		return fault.BadRequest.Errorf("no principal would be left with the admin privilege: give it to another one first")
	}
	return nil
}

// write makes a change without an idempotency record, which would store any secret in the response.
func (s *Service) write(ctx context.Context, change func(*edit) error) error {
	defer s.invalidate()
	return s.lake.Store().Write(ctx, func(tx *store.Tx) error { return applyEdit(ctx, tx, change) })
}

// writeIdempotent makes an administrator's change, at most once for each idempotency key.
func writeIdempotent[T any](
	ctx context.Context, s *Service, action string, change func(*edit) (T, error),
) (none T, err error) {
	if err := s.authorizeAdmin(ctx, action); err != nil {
		return none, err
	}
	defer s.invalidate()
	return branching.Transact(ctx, s.lake, func(tx *store.Tx) (result T, err error) {
		err = applyEdit(ctx, tx, func(e *edit) (err error) {
			result, err = change(e)
			return err
		})
		return result, err
	})
}

// read returns the directory to an administrator.
func (s *Service) read(ctx context.Context, action string) (*directory, error) {
	if err := s.authorizeAdmin(ctx, action); err != nil {
		return nil, err
	}
	return s.latest(ctx)
}

const authenticationIsOff = "this server runs without authentication: start it with --auth"

// authorizeAdmin authorizes every call on principals and roles. A nil service refuses them all.
func (s *Service) authorizeAdmin(ctx context.Context, action string) error {
	if s == nil {
		return fault.Forbidden.Errorf("cannot %s: %s", action, authenticationIsOff)
	}
	return access.Of(ctx).Administer(action)
}

// setSecret also revokes the tokens of the old secret. A fast hash is enough, since a secret is too long to guess.
func (p *principal) setSecret(secret string) {
	hash := sha256.Sum256([]byte(secret))
	p.secretID, p.secretHash = rand.Text(), hash[:]
}

func (e *edit) putPrincipal(p *principal) error {
	p.Roles = distinct(p.Roles)
	if err := e.checkRoles(p.Roles); err != nil {
		return err
	}
	roles, err := json.Marshal(p.Roles)
	if err != nil {
		return err
	}
	e.principals[p.Name] = *p
	return e.tx.PutPrincipal(store.Principal{
		Name: p.Name, SecretID: p.secretID, SecretHash: p.secretHash, Roles: roles, CreatedAt: p.CreatedAt.UnixMicro(),
	})
}

func (d *directory) checkRoles(names []string) error {
	for _, name := range names {
		if _, exists := d.roles[name]; !exists {
			return fault.BadRequest.Errorf("no role is named %.80q: see them with `icefork role list`", name)
		}
	}
	return nil
}

// distinct returns the names sorted and without duplicates. It never returns nil, which JSON would show as null.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
