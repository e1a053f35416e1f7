package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/icefork/icefork/spec/fault"
)

// TablePattern stands for one table, or for all whose names begin alike.
type TablePattern struct {
	// Identifier has no name if the pattern covers a namespace, and no namespace either if it covers the lake.
	Identifier
	// IsPrefix is set if the pattern ended in *.
	IsPrefix bool
}

var quotedNamePart = regexp.MustCompile("\"[^\"]*\"|`[^`]*`")

// ParseTablePattern reads sales.orders, marts.fct_*, marts.* or *. Inside quotes, * stands for itself.
func ParseTablePattern(text string) (TablePattern, error) {
	parts, err := SplitName(text)
	if err != nil {
		return TablePattern{}, err
	}
	last := len(parts) - 1
	pattern := TablePattern{Identifier: Identifier{Namespace: parts[:last], Name: parts[last]}}
	unquoted, isPrefix := strings.CutSuffix(strings.TrimSpace(quotedNamePart.ReplaceAllString(text, "_")), "*")
	if isPrefix {
		pattern.Name, pattern.IsPrefix = strings.TrimSuffix(pattern.Name, "*"), true
	}
	if strings.ContainsAny(unquoted, "*,") || last == 0 && pattern.Name != "" {
		return TablePattern{}, fault.BadRequest.Errorf(
			"invalid pattern %.200q: write it like sales.orders, marts.fct_*, marts.* or *", text)
	}
	return pattern, nil
}

// Matches reports whether the pattern covers a table. One for a namespace covers the namespaces within it too.
func (p TablePattern) Matches(table Identifier) bool {
	if p.Name == "" {
		return slices.Equal(p.Namespace, table.Namespace[:min(len(p.Namespace), len(table.Namespace))])
	}
	return slices.Equal(p.Namespace, table.Namespace) &&
		(table.Name == p.Name || p.IsPrefix && strings.HasPrefix(table.Name, p.Name))
}
