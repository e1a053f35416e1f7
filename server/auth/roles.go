package auth

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	maxRoles         = 1000
	maxGrantsPerRole = 1000
)

func builtInRoles() map[string]spec.Role {
	const own = "{user}.*"
	read := spec.Grant{Privilege: spec.PrivilegeRead}
	roles := map[string]spec.Role{}
	for name, grants := range map[string][]spec.Grant{
		spec.RoleAdmin: {{Privilege: spec.PrivilegeAdmin}},
		spec.RoleMaintainer: {
			read, {Privilege: spec.PrivilegeWrite}, {Privilege: spec.PrivilegeMerge}, {Privilege: spec.PrivilegeTag},
			{Privilege: spec.PrivilegeCheck},
		},
		spec.RoleWriter: {
			read, {Privilege: spec.PrivilegeWrite, Pattern: own}, {Privilege: spec.PrivilegeMerge, Pattern: own},
		},
		spec.RoleReader: {read},
	} {
		roles[name] = spec.Role{Name: name, Grants: grants, BuiltIn: true}
	}
	return roles
}

func (d *directory) role(name string) (spec.Role, error) {
	role, exists := d.roles[name]
	if !exists {
		return role, fault.NotFound.Errorf("no role is named %.80q", name)
	}
	return role, nil
}

// Roles lists roles in order of name, the built-in ones too.
func (s *Service) Roles(ctx context.Context, page spec.Page) (list spec.RoleList, err error) {
	d, err := s.read(ctx, "list roles")
	if err != nil {
		return list, err
	}
	list.Roles, list.NextPageToken, err = pageOf(page, d.roles, func(role spec.Role) spec.Role { return role })
	return list, err
}

// Role finds a role.
func (s *Service) Role(ctx context.Context, name string) (spec.Role, error) {
	d, err := s.read(ctx, "see roles")
	if err != nil {
		return spec.Role{}, err
	}
	return d.role(name)
}

// SetRole creates a role, or replaces its grants.
func (s *Service) SetRole(ctx context.Context, name string, request spec.SetRoleRequest) (spec.Role, error) {
	return writeIdempotent(ctx, s, "change roles", func(e *edit) (spec.Role, error) {
		role := spec.Role{Name: name, Grants: request.Grants}
		if err := checkRole(role); err != nil {
			return role, err
		}
		switch old, exists := e.roles[name]; {
		case old.BuiltIn:
			return role, errBuiltIn(name)
		case !exists && len(e.roles) >= maxRoles:
			return role, fault.BadRequest.Errorf("a lake has at most %d roles: delete some", maxRoles)
		}
		grants, err := json.Marshal(role.Grants)
		if err != nil {
			return role, err
		}
		e.roles[name] = role
		return role, e.tx.PutRole(store.Role{Name: name, Grants: grants})
	})
}

func checkRole(role spec.Role) error {
	if role.Grants == nil || len(role.Grants) > maxGrantsPerRole {
		return fault.BadRequest.Errorf(`a role needs "grants", a list of at most %d`, maxGrantsPerRole)
	}
	for _, grant := range role.Grants {
		if err := access.Validate(grant); err != nil {
			return err
		}
		if err := access.CheckLimits(grant); err != nil {
			return err
		}
	}
	return checkName(role.Name)
}

// DeleteRole removes a role that no principal or OIDC group has.
func (s *Service) DeleteRole(ctx context.Context, name string) error {
	_, err := writeIdempotent(ctx, s, "delete roles", func(e *edit) (none struct{}, err error) {
		role, err := e.role(name)
		if err != nil {
			return none, err
		}
		if role.BuiltIn {
			return none, errBuiltIn(name)
		}
		if slices.Contains(s.provider.mappedRoles(), name) {
			return none, fault.BadRequest.Errorf("--oidc-role names the role %s; first restart the servers without it", name)
		}
		for _, member := range slices.Sorted(maps.Keys(e.principals)) {
			if slices.Contains(e.principals[member].Roles, name) {
				return none, fault.BadRequest.Errorf("%s has the role %s; first: icefork principal revoke %[1]s %[2]s",
					member, name)
			}
		}
		return none, e.tx.DeleteRole(name)
	})
	return err
}

func errBuiltIn(name string) error {
	return fault.BadRequest.Errorf("the role %s is built in and stays as it is: make one of another name", name)
}
