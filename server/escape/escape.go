// Package escape makes untrusted text safe to show in a terminal, a log or a page.
package escape

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsControl also covers the characters that reorder or break the text around them.
func IsControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line writes control characters, and bytes that are not UTF-8, as Go does: \n, \x1b, \u202e.
func Line(text string) string { return controls(text, "") }

// Text is Line for text that keeps its line ends and tabs.
func Text(text string) string { return controls(text, "\n\r\t") }

func controls(text, kept string) string {
	var escaped strings.Builder
	copied := 0
	for at, r := range text {
		if r != utf8.RuneError && (!IsControl(r) || strings.ContainsRune(kept, r)) {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		escaped.WriteString(text[copied:at])
		escaped.WriteString(strings.Trim(strconv.Quote(text[at:at+size]), `"`))
		copied = at + size
	}
	if copied == 0 {
		return text
	}
	return escaped.String() + text[copied:]
}
