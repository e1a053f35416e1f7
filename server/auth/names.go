package auth

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/spec/fault"
)

// A principal's name stands for {user} in patterns of branch names, which match in any letter case. So a name is
// in lower case, is valid in a branch's name, and has no dot: ada.* would else cover the branches of ada.lovelace.

const (
	maxNameBytes = 64
	// oidcMark starts the name of everyone whom the OIDC provider vouches for, and of no principal.
	oidcMark = "oidc/"
	// maxOIDCNameBytes leaves room for the rest of a branch's name.
	maxOIDCNameBytes = 200
	// Anonymous is the name of a caller who has not signed in.
	Anonymous = "anonymous"
)

func isPlain(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' }

// checkName takes the name of a principal or a role.
func checkName(name string) error {
	valid := name != "" && len(name) <= maxNameBytes && 'a' <= name[0] && name[0] <= 'z'
	for i := 0; valid && i < len(name); i++ {
		valid = isPlain(name[i]) || name[i] == '_'
	}
	if !valid {
		return fault.BadRequest.Errorf("%.80q is not a name: use up to %d of a-z, 0-9, - and _, starting with a letter", name, maxNameBytes)
	}
	return nil
}

func checkPrincipalName(name string) error {
	if slices.Contains([]string{Anonymous, "icefork", "oidc"}, name) {
		return fault.BadRequest.Errorf("the name %s is the server's own: choose another", name)
	}
	return checkName(name)
}

// oidcName spells a provider's name for a user by the rules above. Only claims that differ
// in nothing but the case of ASCII letters get the same spelling.
func oidcName(claim string) (string, error) {
	lower := []byte(claim)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	var name strings.Builder
	name.WriteString(oidcMark)
	for i, c := range lower {
		switch {
		case isPlain(c):
			name.WriteByte(c)
		case c == '.' && i+1 < len(lower) && isPlain(lower[i+1]):
			name.WriteByte('_')
		case c == '@':
			name.WriteString("__at__")
		default:
			fmt.Fprintf(&name, "__%02x", c)
		}
	}
	if claim == "" || name.Len() > maxOIDCNameBytes {
		return "", fault.NotAuthorized.Errorf("the user's name %.80q is empty or too long: the operator can choose another with --oidc-name-claim", claim)
	}
	return name.String(), nil
}
