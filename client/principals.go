package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/icefork/icefork/spec"
)

const (
	principalsPath = "/v1/principals"
	rolesPath      = "/v1/roles"
)

func principalPath(name string) string { return principalsPath + "/" + percentEncode(name) }
func rolePath(name string) string      { return rolesPath + "/" + percentEncode(name) }

// WhoAmI returns this client's identity and grants. The other calls on principals and roles need an administrator.
func (c *Client) WhoAmI(ctx context.Context) (spec.Identity, error) {
	return fetch[spec.Identity](ctx, c, request{method: http.MethodGet, path: "/v1/whoami", answerKey: "grants"})
}

// Principals lists principals in order of name.
func (c *Client) Principals(ctx context.Context) iter.Seq2[spec.Principal, error] {
	first := request{method: http.MethodGet, path: principalsPath, query: url.Values{}, answerKey: "principals"}
	all := pages(ctx, c, first, func(page spec.PrincipalList) string { return page.NextPageToken })
	return items(all, func(page spec.PrincipalList) []spec.Principal { return page.Principals })
}

// Principal finds a principal.
func (c *Client) Principal(ctx context.Context, name string) (spec.Principal, error) {
	return fetch[spec.Principal](ctx, c, request{method: http.MethodGet, path: principalPath(name), answerKey: "name"})
}

// CreatePrincipal adds a principal. The answer has its secret, which no later call shows.
func (c *Client) CreatePrincipal(ctx context.Context, create spec.CreatePrincipalRequest) (spec.Principal, error) {
	return fetch[spec.Principal](ctx, c, request{
		method: http.MethodPost, path: principalsPath, body: create, answerKey: "secret",
	})
}

// UpdatePrincipal grants and revokes roles.
func (c *Client) UpdatePrincipal(
	ctx context.Context, name string, update spec.UpdatePrincipalRequest,
) (spec.Principal, error) {
	return fetch[spec.Principal](ctx, c, request{
		method: http.MethodPatch, path: principalPath(name), body: update, answerKey: "name",
	})
}

// RotateSecret returns a principal with a new secret. The old secret and its tokens stop working.
func (c *Client) RotateSecret(ctx context.Context, name string) (spec.Principal, error) {
	return fetch[spec.Principal](ctx, c, request{
		method: http.MethodPost, path: principalPath(name) + "/rotate-secret", answerKey: "secret",
	})
}

// DeletePrincipal removes a principal, and so ends its tokens.
func (c *Client) DeletePrincipal(ctx context.Context, name string) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: principalPath(name)}, nil)
	return err
}

// Roles lists roles in order of name, the built-in ones too.
func (c *Client) Roles(ctx context.Context) iter.Seq2[spec.Role, error] {
	all := pages(ctx, c, request{method: http.MethodGet, path: rolesPath, query: url.Values{}, answerKey: "roles"},
		func(page spec.RoleList) string { return page.NextPageToken })
	return items(all, func(page spec.RoleList) []spec.Role { return page.Roles })
}

// Role finds a role.
func (c *Client) Role(ctx context.Context, name string) (spec.Role, error) {
	return fetch[spec.Role](ctx, c, request{method: http.MethodGet, path: rolePath(name), answerKey: "name"})
}

// SetRole creates a role, or replaces its grants.
func (c *Client) SetRole(ctx context.Context, name string, set spec.SetRoleRequest) (spec.Role, error) {
	return fetch[spec.Role](ctx, c, request{method: http.MethodPut, path: rolePath(name), body: set, answerKey: "name"})
}

// DeleteRole removes a role that no principal has.
func (c *Client) DeleteRole(ctx context.Context, name string) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: rolePath(name)}, nil)
	return err
}
