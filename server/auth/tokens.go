package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/icefork/icefork/spec/fault"
)

const issuer = "icefork"

var errExpired = fault.NotAuthorized.Errorf("the token has expired: sign in again")

// Session is a token, and when it stops working.
type Session struct {
	Token   string
	Expires time.Time
}

// subject is the user that a token identifies, and the token's expiry.
type subject struct {
	name string
	// secretID is set for a principal, whose roles are in the directory. An OIDC user's roles are in the token.
	secretID string
	roles    []string
	expires  time.Time
	// sessionID is set for a session of the web UI.
	sessionID string
	// keysExpire is set for a provider's token, which must then be verified again.
	keysExpire time.Time
}

// claims are the content of the server's own tokens. The tokens are JWTs, since Java's client reads their expiry.
type claims struct {
	jwt.RegisteredClaims
	SecretID string   `json:"sid,omitempty"`
	Roles    []string `json:"roles,omitempty"`
}

// SignIn trades a principal's name and secret for a token.
func (s *Service) SignIn(ctx context.Context, clientID, secret string) (Session, error) {
	d, who, err := s.authenticate(ctx, clientID, secret)
	if err != nil {
		return Session{}, err
	}
	return d.sign(who)
}

func (s *Service) authenticate(ctx context.Context, name, secret string) (*directory, subject, error) {
	d, err := s.latest(ctx)
	if err != nil {
		return nil, subject{}, err
	}
	p, exists := d.principals[name]
	hash := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], p.secretHash) != 1 || !exists {
		return nil, subject{}, fault.NotAuthorized.Errorf("the name or the secret is wrong")
	}
	return d, subject{name: p.Name, secretID: p.secretID, expires: s.expiry()}, nil
}

// expiry returns when a token issued now expires. A JWT counts whole seconds, so it rounds up.
func (s *Service) expiry() time.Time {
	return s.lake.Now().Add(s.lifetime + time.Second - 1).Truncate(time.Second)
}

func (d *directory) sign(who subject) (Session, error) {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		RegisteredClaims: jwt.RegisteredClaims{
			Issuer: issuer, Subject: who.name, ExpiresAt: jwt.NewNumericDate(who.expires), ID: who.sessionID,
		},
		SecretID: who.secretID, Roles: who.roles,
	}).SignedString(d.key)
	return Session{Token: token, Expires: who.expires}, err
}

// verify reads one of the server's own tokens.
func (d *directory) verify(token string, now func() time.Time) (subject, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return d.key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(now),
		jwt.WithStrictDecoding())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return subject{}, errExpired
	case err != nil:
		return subject{}, errForeignToken
	}
	who := subject{name: c.Subject, secretID: c.SecretID, roles: c.Roles, expires: c.ExpiresAt.Time, sessionID: c.ID}
	if who.isFromOIDC() {
		return who, nil
	}
	p, exists := d.principals[who.name]
	if !exists || p.secretID != who.secretID {
		return subject{}, fault.NotAuthorized.Errorf("the token was revoked: its principal was deleted, or has a new secret")
	}
	who.roles = p.Roles
	return who, nil
}

var errForeignToken = fault.NotAuthorized.Errorf("the token is not one that this lake issued or trusts")

// unverifiedClaims reads a token's claims without checking its signature.
func unverifiedClaims(token string) (c jwt.RegisteredClaims, err error) {
	parsed, _, err := jwt.NewParser().ParseUnverified(token, &c)
	if err != nil || parsed.Method == jwt.SigningMethodNone {
		return c, errForeignToken
	}
	return c, nil
}
