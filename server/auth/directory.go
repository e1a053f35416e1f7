package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// directory is the principals and roles at one revision. It is immutable, except for the private copy of an edit.
type directory struct {
	revision   int64
	key        []byte
	principals map[string]principal
	roles      map[string]spec.Role
}

type principal struct {
	spec.Principal
	secretID   string
	secretHash []byte
}

func decodeDirectory(stored store.Directory) (*directory, error) {
	d := &directory{
		revision: stored.Revision, key: []byte(stored.SigningKey), principals: map[string]principal{}, roles: builtInRoles(),
	}
	for _, row := range stored.Principals {
		p := principal{
			spec.Principal{Name: row.Name, CreatedAt: time.UnixMicro(row.CreatedAt).UTC()}, row.SecretID, row.SecretHash,
		}
		if err := json.Unmarshal(row.Roles, &p.Roles); err != nil {
			return nil, fmt.Errorf("the stored principal %s is damaged: %w", row.Name, err)
		}
		d.principals[p.Name] = p
	}
	for _, row := range stored.Roles {
		role := spec.Role{Name: row.Name}
		if err := json.Unmarshal(row.Grants, &role.Grants); err != nil {
			return nil, fmt.Errorf("the stored role %s is damaged: %w", row.Name, err)
		}
		d.roles[role.Name] = role
	}
	return d, nil
}

// grantsOf skips roles that no longer exist, which the token of an OIDC user may name.
func (d *directory) grantsOf(roles []string) []spec.Grant {
	grants := []spec.Grant{}
	for _, name := range roles {
		grants = append(grants, d.roles[name].Grants...)
	}
	return grants
}

func (d *directory) hasAdmin() bool {
	for _, p := range d.principals {
		if slices.ContainsFunc(d.grantsOf(p.Roles), func(g spec.Grant) bool { return g.Privilege == spec.PrivilegeAdmin }) {
			return true
		}
	}
	return false
}

// cachedDirectory is a directory, with the time and the sequence number of the refresh that last found it current.
type cachedDirectory struct {
	*directory
	at     time.Time
	number int64
}

// recent returns a directory that is at most MaxStaleness old, usually without a query.
func (s *Service) recent(ctx context.Context) (*directory, error) {
	known := s.directory.Load()
	if age := s.lake.Now().Sub(known.at); age >= 0 && age < MaxStaleness {
		return known.directory, nil
	}
	return s.latest(ctx)
}

// latest returns a directory with every change that was made before the call.
// Callers that wait together share one query.
func (s *Service) latest(ctx context.Context) (*directory, error) {
	started := s.refreshes.Load()
	s.refreshLock.Lock()
	defer s.refreshLock.Unlock()
	known := s.directory.Load()
	if known.number > started {
		return known.directory, nil
	}
	at, number := s.lake.Now(), s.refreshes.Add(1)
	d, err := s.reloadIfChanged(ctx, known.directory)
	if err != nil {
		return nil, unavailable(ctx, s.log, "principals and roles cannot be read", err)
	}
	s.directory.Store(&cachedDirectory{d, at, number})
	return d, nil
}

func (s *Service) reloadIfChanged(ctx context.Context, known *directory) (*directory, error) {
	revision, err := s.lake.Store().DirectoryRevision(ctx)
	if err != nil {
		return nil, err
	}
	if revision == known.revision {
		return known, nil
	}
	stored, err := s.lake.Store().Directory(ctx)
	if err != nil {
		return nil, err
	}
	return decodeDirectory(stored)
}

// invalidate expires the cached directory, so that the next request sees this server's change.
func (s *Service) invalidate() {
	s.refreshLock.Lock()
	defer s.refreshLock.Unlock()
	s.directory.Store(&cachedDirectory{directory: s.directory.Load().directory})
}

// unavailable logs a cause, and returns an error without it: the cause may name hosts and users, and the caller has not
// signed in.
func unavailable(ctx context.Context, log *slog.Logger, what string, cause error) error {
	if ctx.Err() == nil {
		log.WarnContext(ctx, what, "error", cause)
	}
	return fault.Unavailable.Errorf("%s, so nothing was done: try again; the server's log has the cause", what)
}
