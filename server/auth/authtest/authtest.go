// Package authtest turns authentication on for the lakes of tests.
package authtest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/server/auth"
	"github.com/icefork/icefork/spec"
)

// Open returns a service with the default settings, and no principal.
func Open(t testing.TB, lake *branching.Lake) *auth.Service {
	t.Helper()
	s, err := auth.Open(context.Background(), lake, auth.Config{})
	require.NoError(t, err)
	return s
}

// User is a principal that has signed in, with a Token for the API and a Session for the UI's cookie.
type User struct{ Name, Secret, Token, Session string }

// WithRoles adds a principal that has these roles, such as spec.RoleAdmin.
func WithRoles(t testing.TB, s *auth.Service, name string, roles ...string) User {
	t.Helper()
	created, err := s.CreatePrincipal(access.AsServer(context.Background()),
		spec.CreatePrincipalRequest{Name: name, Roles: roles})
	require.NoError(t, err)
	bearer, err := s.SignIn(context.Background(), name, created.Secret)
	require.NoError(t, err)
	session, err := s.StartSession(context.Background(), name, created.Secret)
	require.NoError(t, err)
	return User{Name: name, Secret: created.Secret, Token: bearer.Token, Session: session.Token}
}

// WithGrants adds a principal that has these grants, through a role of its own.
func WithGrants(t testing.TB, s *auth.Service, name string, grants ...spec.Grant) User {
	t.Helper()
	role, err := s.SetRole(access.AsServer(context.Background()), name+"-role",
		spec.SetRoleRequest{Grants: append([]spec.Grant{}, grants...)})
	require.NoError(t, err)
	return WithRoles(t, s, name, role.Name)
}
