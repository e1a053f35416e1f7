package ref

import (
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	minHashDigits   = 7
	shortHashDigits = 8
	fullHashDigits  = 64
)

// Hash is a SHA-256 digest.
type Hash [32]byte

// String is all 64 hex digits.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short is the first 8 hex digits, as messages show a commit.
func (h Hash) Short() string { return ShortHash(h.String()) }

// ShortHash is Short for a hash as text.
func ShortHash(hash string) string { return hash[:min(len(hash), shortHashDigits)] }

// HashPrefix is the first 7 to 64 hex digits of a Hash, in lower case.
type HashPrefix string

// ParseHashPrefix reads 7 to 64 hex digits in either case.
func ParseHashPrefix(text string) (HashPrefix, error) {
	prefix, err := parseHashPrefix(text)
	if err != nil {
		return "", invalid("hash", text, err)
	}
	return prefix, nil
}

func parseHashPrefix(text string) (HashPrefix, error) {
	for _, r := range text {
		if !strings.ContainsRune("0123456789abcdefABCDEF", r) {
			return "", fmt.Errorf("a hash takes hex digits but not %q", string(r))
		}
	}
	if len(text) < minHashDigits || len(text) > fullHashDigits {
		return "", fmt.Errorf("a hash takes %d to %d hex digits, not %d", minHashDigits, fullHashDigits, len(text))
	}
	return HashPrefix(strings.ToLower(text)), nil
}

// Matches reports whether h starts with p.
func (p HashPrefix) Matches(h Hash) bool { return strings.HasPrefix(h.String(), string(p)) }

// Range returns the lowest and the highest hash that start with p.
func (p HashPrefix) Range() (low, high Hash) { return p.padded("0"), p.padded("f") }

func (p HashPrefix) padded(digit string) (h Hash) {
	digits := (string(p) + strings.Repeat(digit, fullHashDigits))[:fullHashDigits]
	_, _ = hex.Decode(h[:], []byte(digits)) // A HashPrefix holds hex digits only.
	return h
}
