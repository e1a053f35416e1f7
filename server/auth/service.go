package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/cached"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// DefaultTokenLifetime is how long a token lasts, unless the operator says otherwise.
	DefaultTokenLifetime = time.Hour
	// MaxStaleness is how long a server may use cached principals and roles after another server has changed them.
	MaxStaleness = 2 * time.Second

	maxCachedTokens = 20_000
)

// Config configures a Service.
type Config struct {
	TokenLifetime time.Duration
	// OIDC is off unless it has an issuer.
	OIDC OIDC
	// Log records failures of the database and the provider. It may be nil.
	Log *slog.Logger
}

// Service issues and verifies tokens, and keeps principals and roles. It is safe for concurrent use.
type Service struct {
	lake     *branching.Lake
	lifetime time.Duration
	log      *slog.Logger
	// provider is nil without OIDC.
	provider *provider

	directory   atomic.Pointer[cachedDirectory]
	refreshLock sync.Mutex
	refreshes   atomic.Int64
	// callers caches verified tokens by their hash.
	callers cached.Map[[sha256.Size]byte, *caller]
}

// Open turns authentication on for a lake. It does not call the OIDC provider.
func Open(ctx context.Context, lake *branching.Lake, config Config) (*Service, error) {
	s := &Service{
		lake:     lake,
		lifetime: cmp.Or(config.TokenLifetime, DefaultTokenLifetime),
		log:      cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		callers:  otter.Must(&otter.Options[[sha256.Size]byte, *caller]{MaximumSize: maxCachedTokens}),
	}
	if config.OIDC.Issuer != "" {
		s.provider = newProvider(config.OIDC, lake.Now, s.log)
	}
	s.directory.Store(&cachedDirectory{directory: &directory{revision: -1}})
	d, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	for _, role := range s.provider.mappedRoles() {
		if _, exists := d.roles[role]; !exists {
			return nil, fault.BadRequest.Errorf("--oidc-role names the role %.80q, which does not exist: "+
				"correct it, or start without it and run icefork role set", role)
		}
	}
	if len(d.key) > 0 {
		return s, nil
	}
	return s, s.write(ctx, func(e *edit) error {
		if len(e.key) > 0 { // another server was first
			return nil
		}
		return e.tx.SetSigningKey(newSecret())
	})
}

// WasEnabled reports whether a lake has had principals, or has been served with authentication.
func WasEnabled(ctx context.Context, database *store.Store) (bool, error) {
	revision, err := database.DirectoryRevision(ctx)
	return revision > 0, err
}

// newSecret has 260 random bits, in characters that no client has to escape.
func newSecret() string { return rand.Text() + rand.Text() }
