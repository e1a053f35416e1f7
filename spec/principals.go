package spec

import "time"

// The roles that every lake has. They cannot be changed.
const (
	// RoleAdmin may do everything.
	RoleAdmin = "admin"
	// RoleMaintainer reads, writes, merges, tags and reports checks everywhere.
	RoleMaintainer = "maintainer"
	// RoleWriter reads everything, and writes and merges on the branches {user}.*.
	RoleWriter = "writer"
	// RoleReader reads everything.
	RoleReader = "reader"
)

// Principal is a name that signs in with a secret. The name is its OAuth2 client id.
type Principal struct {
	Name      string    `json:"name"`
	Roles     []string  `json:"roles"`
	CreatedAt time.Time `json:"created-at"`
	// Secret is set only in the response of the call that generated it.
	Secret string `json:"secret,omitempty"`
}

// PrincipalList is a page of principals, in order of name.
type PrincipalList struct {
	Principals    []Principal `json:"principals"`
	NextPageToken string      `json:"next-page-token,omitempty"`
}

// CreatePrincipalRequest adds a principal.
type CreatePrincipalRequest struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles,omitempty"`
}

// UpdatePrincipalRequest adds and removes roles. Other roles stay as they are.
type UpdatePrincipalRequest struct {
	AddRoles    []string `json:"add-roles,omitempty"`
	RemoveRoles []string `json:"remove-roles,omitempty"`
}

// Role is a named list of grants.
type Role struct {
	Name    string  `json:"name"`
	Grants  []Grant `json:"grants"`
	BuiltIn bool    `json:"built-in"`
}

// RoleList is a page of roles, in order of name.
type RoleList struct {
	Roles         []Role `json:"roles"`
	NextPageToken string `json:"next-page-token,omitempty"`
}

// SetRoleRequest creates a role, or replaces its grants. Grants may be empty, but not nil.
type SetRoleRequest struct {
	Grants []Grant `json:"grants"`
}

// Identity describes the authenticated caller. With authentication off, the caller is an administrator without a name.
type Identity struct {
	// Name is the committer of the caller's commits, and what {user} stands for in a grant.
	Name   string   `json:"name,omitempty"`
	Roles  []string `json:"roles"`
	Grants []Grant  `json:"grants"`
}
