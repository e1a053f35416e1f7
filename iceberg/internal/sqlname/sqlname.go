// Package sqlname finds the qualifiers in SQL text: the parts of a dotted name before its last. It tells names from
// strings and comments, and knows no grammar.
package sqlname

import (
	"regexp"
	"strings"
)

// Qualifier is a part of a dotted name.
type Qualifier struct {
	// Text is without quotes.
	Text string
	// Before and After count the name's other parts.
	Before, After int

	start, end int
	quote      string
}

const otherTokens = "|`(?:[^`]|``)*`" + `|[\pL\pN_]+|/\*|.)`

var (
	standardToken = regexp.MustCompile(`(?s)^(?:--[^\r\n]*|'[^']*'|"(?:[^"]|"")*"` + otherTokens)
	// In Spark a backslash escapes the next character, except in a raw string.
	sparkToken = regexp.MustCompile(
		`(?s)^(?:--(?:\\\n|[^\r\n])*|[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.|"")*"` + otherTokens)
	word = regexp.MustCompile(`^[\pL\pN_]+$`)
)

// Qualifiers lists them in order. No string is followed by a dot, so it does not matter what double quotes mean in the
// dialect.
func Qualifiers(sql, dialect string) (found []Qualifier) {
	var parts []Qualifier
	endName := func() {
		for i := 0; i < len(parts)-1; i++ {
			parts[i].Before, parts[i].After = i, len(parts)-1-i
			found = append(found, parts[i])
		}
		parts = nil
	}
	afterDot := false
	for start, end := 0, 0; start < len(sql); start = end {
		end = start + tokenLength(sql[start:], strings.EqualFold(dialect, "spark"))
		token := sql[start:end]
		if strings.TrimSpace(token) == "" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") {
			continue
		}
		if !afterDot && token != "." {
			endName()
		}
		afterDot = token == "."
		if quote := token[:1]; len(token) > 1 && (quote == `"` || quote == "`") {
			text := strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
			parts = append(parts, Qualifier{Text: text, start: start, end: end, quote: quote})
		} else if word.MatchString(token) {
			parts = append(parts, Qualifier{Text: token, start: start, end: end})
		}
	}
	endName()
	return found
}

func tokenLength(sql string, spark bool) int {
	pattern := standardToken
	if spark {
		pattern = sparkToken
	}
	if token := pattern.FindString(sql); token != "/*" {
		return len(token)
	}
	// Only Spark's comments nest.
	for i, depth := 2, 1; i < len(sql)-1; i++ {
		switch pair := sql[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			i, depth = i+1, depth-1
		case pair == "/*" && spark:
			i, depth = i+1, depth+1
		}
	}
	return len(sql)
}

// Replace gives each qualifier the text that rename returns, and changes nothing else.
func Replace(sql, dialect string, rename func(Qualifier) string) string {
	var out strings.Builder
	done := 0
	for _, q := range Qualifiers(sql, dialect) {
		text := rename(q)
		if text == q.Text {
			continue
		}
		quote := q.quote
		if quote == "" {
			quote = `"`
			if strings.EqualFold(dialect, "spark") {
				quote = "`"
			}
		}
		out.WriteString(sql[done:q.start] + quote + strings.ReplaceAll(text, quote, quote+quote) + quote)
		done = q.end
	}
	return out.String() + sql[done:]
}
