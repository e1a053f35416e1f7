package ref

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Name is the name of a branch or tag, in the letter case it was given.
// Compare names by Key.
//
// The Key of a valid name, and what an engine gets by lower-casing it, are
// valid names with the same Key.
type Name string

// Main is the branch that every lake has.
const Main Name = "main"

const maxNameBytes = 255

// ParseName checks that text can name a branch or tag.
func ParseName(text string) (Name, error) {
	if err := checkName(text); err != nil {
		return "", invalid("name", text, err)
	}
	return Name(text), nil
}

// Key is the case-folded, NFC-normalised form by which names match and are unique.
func (n Name) Key() string {
	if isASCII(string(n)) {
		return strings.ToLower(string(n))
	}
	// Folding alone swaps the two cases of Cherokee instead of mapping both to one.
	lower := strings.ToLower(norm.NFD.String(string(n)))
	return norm.NFC.String(cases.Fold().String(lower))
}

// IsMain reports whether n is Main in any letter case.
func (n Name) IsMain() bool { return n.Key() == string(Main) }

func checkName(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("a name cannot be blank")
	case len(text) > maxNameBytes:
		return fmt.Errorf("a name takes at most %d bytes, not %d", maxNameBytes, len(text))
	case !utf8.ValidString(text):
		return errors.New("a name must be valid UTF-8")
	case strings.TrimFunc(text, unicode.IsDigit) == "":
		return errors.New("a name cannot be all digits")
	case text == ".":
		return errors.New(`a name cannot be "."`)
	case strings.Contains(text, ".."):
		return errors.New(`a name cannot contain ".."`)
	case strings.HasPrefix(text, "/"), strings.HasSuffix(text, "/"):
		return errors.New(`a name cannot start or end with "/"`)
	case strings.Contains(text, "//"):
		return errors.New(`a name cannot contain "//"`)
	}
	if err := checkCharacters(text); err != nil || isASCII(text) {
		return err
	}
	return checkOtherSpellings(text)
}

func checkCharacters(text string) error {
	afterLetter := false
	for _, r := range text {
		switch {
		case isInvisible(r):
			return fmt.Errorf("a name cannot contain the invisible character %U", r)
		case unicode.IsLetter(r):
			afterLetter = true
		case unicode.IsDigit(r), strings.ContainsRune("-_./", r):
			afterLetter = false
		case !unicode.IsMark(r):
			return fmt.Errorf("a name takes letters, digits and - _ . / but not %q", string(r))
		case !afterLetter:
			return fmt.Errorf("the combining mark %U must follow a letter", r)
		}
	}
	return nil
}

// isInvisible matches the letters and marks that would make a name look blank, or like another name. Mongolian needs
// its variation selectors for spelling.
func isInvisible(r rune) bool {
	return r >= utf8.RuneSelf && !unicode.Is(unicode.Mongolian, r) &&
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// checkOtherSpellings refuses a name that would stop being valid in a REST
// prefix, which holds its Key, or in Trino, which lower-cases it.
func checkOtherSpellings(text string) error {
	key := Name(text).Key()
	// Normalising breaks up a run of over 30 marks with a joiner.
	if strings.Contains(key, norm.GraphemeJoiner) {
		return errors.New("a name cannot have so many combining marks in a row")
	}
	// Unlike Go, Java keeps the dot of a capital İ.
	lower := strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307"))
	if size := max(len(key), len(lower)); size > maxNameBytes {
		return fmt.Errorf("a name takes at most %d bytes, and in lower case this one takes %d", maxNameBytes, size)
	}
	return nil
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
