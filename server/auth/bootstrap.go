package auth

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Credential is a principal's name and secret.
type Credential struct{ name, secret string }

// chosenSecret has no character that some clients escape in a Basic header and others do not.
var chosenSecret = regexp.MustCompile(`^[A-Za-z0-9_-]{32,256}$`)

// ParseCredential reads NAME:SECRET, where an operator chose the secret. Its error never quotes the secret.
func ParseCredential(text string) (Credential, error) {
	name, secret, _ := strings.Cut(text, ":")
	if !chosenSecret.MatchString(secret) {
		return Credential{}, fault.BadRequest.Errorf(
			"write NAME:SECRET, with a secret of 32 to 256 random letters, digits, - and _, as from: openssl rand -hex 32")
	}
	return Credential{name, secret}, checkPrincipalName(name)
}

// Bootstrap makes c the first administrator, if the lake has no principal. So any number of servers can start with the
// same credential, and a restart does not bring back a secret that was rotated.
func (s *Service) Bootstrap(ctx context.Context, c Credential) error {
	if err := access.Of(ctx).Administer("create the first administrator"); err != nil {
		return err
	}
	if has, err := s.HasPrincipals(ctx); has || err != nil {
		return err
	}
	return s.write(ctx, func(e *edit) error {
		if len(e.principals) > 0 { // another server was first
			return nil
		}
		p := newPrincipal(c.name, []string{spec.RoleAdmin}, s.lake.Now())
		p.setSecret(c.secret)
		return e.putPrincipal(&p)
	})
}

// HasPrincipals reports whether anyone can sign in with a secret.
func (s *Service) HasPrincipals(ctx context.Context) (bool, error) {
	d, err := s.latest(ctx)
	return err == nil && len(d.principals) > 0, err
}

// MakeAdmin gives a principal the admin role and a new secret, and creates the principal if needed. It is for an
// operator with access to the database but no credential. newKey also revokes every token that the lake has issued.
func MakeAdmin(
	ctx context.Context, database *store.Store, name string, newKey bool, now time.Time,
) (spec.Principal, error) {
	if err := checkPrincipalName(name); err != nil {
		return spec.Principal{}, err
	}
	var p principal
	secret := newSecret()
	makeAdmin := func(e *edit) error {
		var exists bool
		p, exists = e.principals[name]
		if !exists {
			p = newPrincipal(name, nil, now)
		}
		p.Roles = append(p.Roles, spec.RoleAdmin)
		p.setSecret(secret)
		if err := e.putPrincipal(&p); err != nil {
			return err
		}
		if !newKey {
			return nil
		}
		return e.tx.SetSigningKey(newSecret())
	}
	if err := database.Write(ctx, func(tx *store.Tx) error { return applyEdit(ctx, tx, makeAdmin) }); err != nil {
		return spec.Principal{}, err
	}
	p.Secret = secret
	return p.Principal, nil
}
