package spec

// Privilege is a kind of thing that a grant allows.
type Privilege string

// The privileges.
const (
	PrivilegeRead  Privilege = "read"
	PrivilegeWrite Privilege = "write"
	PrivilegeMerge Privilege = "merge"
	PrivilegeTag   Privilege = "tag"
	PrivilegeCheck Privilege = "check"
	PrivilegeAdmin Privilege = "admin"
)

// Grant allows one thing. What no grant allows is refused.
type Grant struct {
	Privilege Privilege `json:"privilege"`
	// Namespace limits read and write to one namespace and those beneath it. None means all.
	Namespace Namespace `json:"namespace,omitempty"`
	// Pattern limits write and merge to branches, tag to tags, and check to checks, by name.
	// In it, * is any text and {user} is the principal's name. None means all.
	Pattern string `json:"pattern,omitempty"`
}
