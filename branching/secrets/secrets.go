// Package secrets takes passwords and tokens out of the command lines and the output that a run keeps.
package secrets

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Mask stands in place of a secret.
const Mask = "***"

const (
	// keyword ends the name of a setting that holds a secret.
	keyword = `(?i:password|passwd|passphrase|secret|token|credentials?|signature|` +
		`(?:secret|api|access|account|private)[_.-]?key)`
	// A value that starts with $ is a variable that has not been expanded, and one with * is masked already.
	value = `"[^"$\n][^"\n]*"|'[^'$\n][^'\n]*'|[^\s"'&$*][^\s"'&]*`
	// A shorter value would match ordinary words.
	minValueBytes = 8
)

var (
	secretVariable = regexp.MustCompile(keyword)
	secretFlag     = regexp.MustCompile(`^--[\w.-]*` + keyword + `$`)
	// The first group of each shape comes before the secret, and the second after it.
	shapes = []*regexp.Regexp{
		regexp.MustCompile(`(://[^\s/:@]*:)[^\s/$][^\s/]*(@)`),
		regexp.MustCompile(`((?i:bearer|authorization: basic) )[\w.~+/=-]{16,}()`),
		regexp.MustCompile(`(` + keyword + `(?:=| = |["']: ?)|--[\w.-]*` + keyword + ` |[?&]sig=)(?:` + value + `)()`),
	}
)

// Known are secrets whose values are known. The zero value has none, and finds secrets by their shapes alone.
type Known []string

// InEnvironment returns the values of the variables whose names say that they are secret.
func InEnvironment(environ []string) (known Known) {
	for _, variable := range environ {
		name, text, _ := strings.Cut(variable, "=")
		if !secretVariable.MatchString(name) {
			continue
		}
		text = strings.Trim(text, "\"' \n")
		_, afterName, _ := strings.Cut(text, ":") // a credential is name:secret
		known = append(known, text, afterName)
	}
	known = slices.DeleteFunc(known, func(text string) bool { return len(text) < minValueBytes })
	// One secret may hold another.
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return known
}

// Hide masks the known secrets in text, and whatever is written like a password or a token.
func (k Known) Hide(text string) string {
	for _, secret := range k {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	for _, shape := range shapes {
		text = shape.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	return text
}

// HideInCommand is Hide for each word. It also masks the word after a flag such as --password.
func (k Known) HideInCommand(words []string) []string {
	hidden := slices.Clone(words)
	for i, word := range words {
		hidden[i] = k.Hide(word)
		if i > 0 && secretFlag.MatchString(words[i-1]) && !strings.HasPrefix(word, "--") {
			hidden[i] = Mask
		}
	}
	return hidden
}
