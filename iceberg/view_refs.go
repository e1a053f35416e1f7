package iceberg

import (
	"regexp"
	"strings"
)

// sqlQuoting matches comments and strings, to skip them, and quoted identifiers.
var sqlQuoting = regexp.MustCompile("(?s)--[^\n]*|/\\*.*?\\*/|'[^']*'|\"[^\"]*\"|`[^`]*`")

// NameWithAt returns a quoted name in the view's SQL, or a level of its default namespace, that holds an @.
// It returns "" if there is none.
func (v *View) NameWithAt() string {
	for _, level := range v.version(v.currentVersionID).defaultNamespace {
		if strings.Contains(level, "@") {
			return level
		}
	}
	for _, query := range v.SQL() {
		for _, span := range sqlQuoting.FindAllStringIndex(query, -1) {
			// A namespace is followed by a dot, which tells it from Spark's strings in double quotes.
			quoted, rest := query[span[0]:span[1]], strings.TrimSpace(query[span[1]:])
			if (quoted[0] == '"' || quoted[0] == '`') && strings.Contains(quoted, "@") && strings.HasPrefix(rest, ".") {
				return quoted[1 : len(quoted)-1]
			}
		}
	}
	return ""
}
