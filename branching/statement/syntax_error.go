package statement

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/icefork/icefork/spec/fault"
)

// maxShown is how many characters an error shows of a word, and on each side of its caret.
const maxShown = 80

// syntaxError reports a problem at an offset of text, and shows that line with a caret.
func syntaxError(text string, offset int, problem string) error {
	before, after := text[:offset], text[offset:]
	line := 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	left := []rune(before[strings.LastIndexAny(before, lineBreaks)+1:])
	right := []rune(after[:lineLength(after)])
	column := 1 + len(left)
	if len(left) > maxShown {
		left = append([]rune("..."), left[len(left)-maxShown:]...)
	}
	if len(right) > maxShown {
		right = append(right[:maxShown], []rune("...")...)
	}
	shownLeft := printable(left)
	return fault.BadRequest.Errorf("line %d, column %d: %s\n\n  %s%s\n  %s^",
		line, column, problem, shownLeft, printable(right), strings.Repeat(" ", displayWidth(shownLeft)))
}

// printable escapes control characters and invisible characters.
func printable(text []rune) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// displayWidth counts the cells that printable text takes on a terminal.
func displayWidth(text string) (cells int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}

func quote(word string) string {
	if utf8.RuneCountInString(word) > maxShown {
		return fmt.Sprintf("%.*q...", maxShown, word)
	}
	return strconv.Quote(word)
}
