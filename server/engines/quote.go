package engines

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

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
