package access

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const maxPatternBytes = 255

// CheckLimits refuses a grant whose namespace or pattern is malformed, or is one that its privilege does not take.
func CheckLimits(g spec.Grant) error {
	switch {
	case misplacesNamespace(g):
		return fault.BadRequest.Errorf("a namespace limits read and write, not %s", g.Privilege)
	case misplacesPattern(g):
		return fault.BadRequest.Errorf("a pattern limits write, merge, tag and check; %s holds on every ref", g.Privilege)
	case len(g.Pattern) > maxPatternBytes || !utf8.ValidString(g.Pattern):
		return fault.BadRequest.Errorf("a pattern is at most %d bytes of UTF-8", maxPatternBytes)
	case strings.ContainsAny(strings.ReplaceAll(g.Pattern, userMark, ""), "{}"):
		return fault.BadRequest.Errorf("the pattern %q has braces, which only %s may", g.Pattern, userMark)
	case len(g.Namespace) > 0:
		return entry.CheckNamespace(g.Namespace)
	}
	return nil
}

func misplacesNamespace(g spec.Grant) bool {
	return len(g.Namespace) > 0 && g.Privilege != spec.PrivilegeRead && g.Privilege != spec.PrivilegeWrite
}

func misplacesPattern(g spec.Grant) bool {
	return g.Pattern != "" && (g.Privilege == spec.PrivilegeRead || g.Privilege == spec.PrivilegeAdmin)
}

// IsAdmin reports whether Administer would pass. An administrator has every other privilege too.
func (r *Rights) IsAdmin() bool {
	return r == nil || slices.ContainsFunc(r.grants, func(g spec.Grant) bool { return g.Privilege == spec.PrivilegeAdmin })
}

// granted reports whether a grant of the privilege fits. One with a limit that cannot be honoured allows nothing.
func (r *Rights) granted(privilege spec.Privilege, fits func(spec.Grant) bool) bool {
	return r.IsAdmin() || slices.ContainsFunc(r.grants, func(g spec.Grant) bool {
		return g.Privilege == privilege && !misplacesNamespace(g) && !misplacesPattern(g) && fits(g)
	})
}

// Enter refuses a principal without any grant. All others may see the lake's refs and the shape of its history.
func (r *Rights) Enter() error {
	if r == nil || len(r.grants) > 0 {
		return nil
	}
	return fault.Forbidden.Errorf("%s has no grant in this lake: ask an administrator for one", r.principal)
}

// Refuse returns the error for an action, which completes "may not", and what it would take.
func (r *Rights) Refuse(action, takes string) error {
	return fault.Forbidden.Errorf("%s may not %s: that takes %s", r.Principal(), action, takes)
}

// Is reports whether the principal is the one that a record names.
func (r *Rights) Is(name string) bool { return r != nil && r.principal == name }

// Checks reports whether the principal may report the check of that name.
func (r *Rights) Checks(name string) bool {
	return r.granted(spec.PrivilegeCheck, func(g spec.Grant) bool { return matches(g.Pattern, r.principal, name) })
}

// Tags reports whether the principal may create a tag, for which its name is enough, or delete it.
func (r *Rights) Tags(t spec.Tag) bool {
	return r.granted(spec.PrivilegeTag, func(g spec.Grant) bool { return r.covers(g.Pattern, t.Name, t.Owner) })
}

// HasAny reports whether the principal has a privilege anywhere at all.
func (r *Rights) HasAny(privilege spec.Privilege) bool {
	return r.granted(privilege, func(spec.Grant) bool { return true })
}
