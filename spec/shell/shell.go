// Package shell writes command lines that can be pasted into a POSIX shell.
package shell

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote makes text one word, and leaves it bare if it is one already.
func Quote(text string) string {
	isSpecial := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("-_./:=@+,", r)
	}
	switch {
	case strings.ContainsFunc(text, isUnprintable):
		return `"$(printf %b ` + singleQuote(escapeForPrintf(text)) + `)"`
	case text == "" || text[0] == '=' || strings.ContainsFunc(text, isSpecial): // zsh expands a leading =
		return singleQuote(text)
	}
	return text
}

// Join quotes each word of a command.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Arguments is Join for the end of a command. It keeps an argument that starts with a dash from being read as a flag.
func Arguments(args ...string) string {
	if slices.ContainsFunc(args, LooksLikeFlag) {
		return "-- " + Join(args...)
	}
	return Join(args...)
}

// LooksLikeFlag reports whether an argument must come after "--".
func LooksLikeFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// isUnprintable matches what a terminal is never sent as it is, and so cannot be copied from one.
func isUnprintable(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escapeForPrintf serves in place of $'…', which dash lacks. The shell drops the newlines at the end of the text.
func escapeForPrintf(text string) string {
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			escaped.WriteString(`\n`)
		case r == '\\' || r == '!' || isUnprintable(r): // bash expands ! between double quotes
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&escaped, `\0%03o`, b)
			}
		default:
			escaped.WriteRune(r)
		}
		text = text[size:]
	}
	return escaped.String()
}
