package auth

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// maxPrincipals limits the directory, which every server keeps in memory.
const maxPrincipals = 10_000

func newPrincipal(name string, roles []string, now time.Time) principal {
	return principal{Principal: spec.Principal{Name: name, Roles: roles, CreatedAt: now.Truncate(time.Microsecond).UTC()}}
}

func (d *directory) principal(name string) (principal, error) {
	p, exists := d.principals[name]
	if !exists {
		return p, fault.NotFound.Errorf("no principal is named %.80q", name)
	}
	return p, nil
}

// Principals lists principals in order of name.
func (s *Service) Principals(ctx context.Context, page spec.Page) (list spec.PrincipalList, err error) {
	d, err := s.read(ctx, "list principals")
	if err != nil {
		return list, err
	}
	list.Principals, list.NextPageToken, err = pageOf(page, d.principals, func(p principal) spec.Principal {
		return p.Principal
	})
	return list, err
}

func pageOf[V, T any](page spec.Page, byName map[string]V, show func(V) T) ([]T, string, error) {
	names := slices.Sorted(maps.Keys(byName))
	return branching.Paged(page, func(after string, limit int) ([]string, error) {
		start, found := slices.BinarySearch(names, after)
		if found {
			start++
		}
		return names[start:min(start+limit, len(names))], nil
	}, func(name *string) (string, T, bool, error) { return *name, show(byName[*name]), true, nil })
}

// Principal finds a principal.
func (s *Service) Principal(ctx context.Context, name string) (spec.Principal, error) {
	d, err := s.read(ctx, "see principals")
	if err != nil {
		return spec.Principal{}, err
	}
	p, err := d.principal(name)
	return p.Principal, err
}

// CreatePrincipal adds a principal, and returns it with its secret.
func (s *Service) CreatePrincipal(ctx context.Context, request spec.CreatePrincipalRequest) (spec.Principal, error) {
	return s.generateSecret(ctx, "create principals", func(d *directory) (principal, error) {
		if _, taken := d.principals[request.Name]; taken {
			return principal{}, fault.AlreadyExists.Errorf(
				"the principal %s exists; for a new secret: icefork principal rotate %[1]s", request.Name)
		}
		if len(d.principals) >= maxPrincipals {
			return principal{}, fault.BadRequest.Errorf(
				"a lake has at most %d principals: delete some, or let people sign in through OIDC", maxPrincipals)
		}
		return newPrincipal(request.Name, request.Roles, s.lake.Now()), checkPrincipalName(request.Name)
	})
}

// RotateSecret gives a principal a new secret, and returns it. The old secret and its tokens stop working.
func (s *Service) RotateSecret(ctx context.Context, name string) (spec.Principal, error) {
	return s.generateSecret(ctx, "rotate secrets", func(d *directory) (principal, error) { return d.principal(name) })
}

func (s *Service) generateSecret(
	ctx context.Context, action string, pick func(*directory) (principal, error),
) (spec.Principal, error) {
	if err := s.authorizeAdmin(ctx, action); err != nil {
		return spec.Principal{}, err
	}
	var p principal
	secret := newSecret()
	err := s.write(ctx, func(e *edit) (err error) {
		if p, err = pick(e.directory); err != nil {
			return err
		}
		p.setSecret(secret)
		return e.putPrincipal(&p)
	})
	if err != nil {
		return spec.Principal{}, err
	}
	p.Secret = secret
	return p.Principal, nil
}

// UpdatePrincipal adds and removes roles.
func (s *Service) UpdatePrincipal(
	ctx context.Context, name string, request spec.UpdatePrincipalRequest,
) (spec.Principal, error) {
	return writeIdempotent(ctx, s, "change principals", func(e *edit) (spec.Principal, error) {
		p, err := e.principal(name)
		if err != nil {
			return p.Principal, err
		}
		// Removing a misspelt role must not look like success.
		if err := e.checkRoles(request.RemoveRoles); err != nil {
			return p.Principal, err
		}
		removed := distinct(request.RemoveRoles)
		p.Roles = slices.DeleteFunc(distinct(slices.Concat(p.Roles, request.AddRoles)), func(role string) bool {
			return slices.Contains(removed, role)
		})
		err = e.putPrincipal(&p)
		return p.Principal, err
	})
}

// DeletePrincipal removes a principal, which revokes its tokens. Its branches and commits stay.
func (s *Service) DeletePrincipal(ctx context.Context, name string) error {
	_, err := writeIdempotent(ctx, s, "delete principals", func(e *edit) (none struct{}, err error) {
		if _, err := e.principal(name); err != nil {
			return none, err
		}
		delete(e.principals, name)
		return none, e.tx.DeletePrincipal(name)
	})
	return err
}
