package access

import (
	"context"
	"slices"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Rights are what one principal may do. Nil may do everything: that is the
// server's own upkeep, or anyone while authentication is off.
type Rights struct {
	principal string
	grants    []spec.Grant
}

// New returns the rights that the grants give a principal.
func New(principal string, grants []spec.Grant) *Rights {
	return &Rights{principal: principal, grants: grants}
}

// Validate refuses a grant that means nothing.
func Validate(g spec.Grant) error {
	switch g.Privilege {
	case spec.PrivilegeRead, spec.PrivilegeWrite, spec.PrivilegeMerge, spec.PrivilegeTag, spec.PrivilegeCheck,
		spec.PrivilegeAdmin:
		return nil
	}
	return fault.BadRequest.Errorf("a privilege is read, write, merge, tag, check or admin, not %.40q", g.Privilege)
}

type rightsKey struct{}

// With returns a context whose calls are held to r.
func With(ctx context.Context, r *Rights) context.Context {
	return context.WithValue(ctx, rightsKey{}, r)
}

// Of returns the rights of a context's caller.
func Of(ctx context.Context) *Rights {
	r, _ := ctx.Value(rightsKey{}).(*Rights)
	return r
}

// Principal is whose rights these are, or "" for nil.
func (r *Rights) Principal() string {
	if r == nil {
		return ""
	}
	return r.principal
}

// Administer refuses anyone but an administrator. The action completes "may not".
func (r *Rights) Administer(action string) error {
	if r == nil || slices.ContainsFunc(r.grants, func(g spec.Grant) bool { return g.Privilege == spec.PrivilegeAdmin }) {
		return nil
	}
	return fault.Forbidden.Errorf("%s may not %s: that takes the admin privilege", r.principal, action)
}
