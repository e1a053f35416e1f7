package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

// A session is a browser's sign-in. Its token has an id, by which signing out revokes it. Only the UI accepts a token
// with an id, and the UI accepts no other.

var (
	errSessionEnded    = fault.NotAuthorized.Errorf("the session has ended: sign in again")
	errSessionAsBearer = fault.NotAuthorized.Errorf("a session of the web UI is no bearer token: use " + TokenPath)
)

// StartSession trades a principal's name and secret for a session.
func (s *Service) StartSession(ctx context.Context, name, secret string) (Session, error) {
	d, who, err := s.authenticate(ctx, name, secret)
	if err != nil {
		return Session{}, err
	}
	return d.signSession(who)
}

func (d *directory) signSession(who subject) (Session, error) {
	who.sessionID = rand.Text()
	return d.sign(who)
}

// IdentifySession is Identify for the token of a session.
func (s *Service) IdentifySession(ctx context.Context, token string) (context.Context, error) {
	c, err := s.callerOfSession(ctx, token)
	if err != nil {
		return asAnonymous(ctx), err
	}
	return c.attachTo(ctx), nil
}

func (s *Service) callerOfSession(ctx context.Context, token string) (*caller, error) {
	c, err := s.callerOf(ctx, token)
	if err != nil {
		return nil, err
	}
	if c.sessionID == "" {
		return nil, errSessionEnded
	}
	ended, err := s.lake.Store().SessionEnded(ctx, c.sessionID)
	if err != nil {
		return nil, unavailable(ctx, s.log, "sessions cannot be read", err)
	}
	if ended {
		return nil, errSessionEnded
	}
	return c, nil
}

// EndSession revokes a session on every replica. It succeeds if the session has already ended.
func (s *Service) EndSession(ctx context.Context, token string) error {
	c, err := s.callerOfSession(ctx, token)
	if errors.Is(err, fault.NotAuthorized) {
		return nil
	}
	if err != nil {
		return err
	}
	// Another replica's clock may be behind.
	const maxClockSkew = time.Hour
	forgetBefore := s.lake.Now().Add(-maxClockSkew)
	return s.lake.Store().Write(ctx, func(tx *store.Tx) error {
		return tx.EndSession(c.sessionID, c.expires.UnixMicro(), forgetBefore.UnixMicro())
	})
}
