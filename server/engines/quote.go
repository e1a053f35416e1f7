package engines

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// ShellQuote makes text one word in a POSIX shell, and leaves it bare if it is one already.
func ShellQuote(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=@+,", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func sqlQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// javaPropertyValue escapes text for a .properties file, which Java reads as Latin-1.
func javaPropertyValue(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '\\':
			escaped.WriteString(`\\`)
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		default:
			escaped.WriteRune(rune(unit))
		}
	}
	return escaped.String()
}
