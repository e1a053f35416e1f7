package ref

import (
	"fmt"

	"github.com/icefork/icefork/spec/fault"
)

// maxQuoted is how many characters of a user's text an error repeats.
const maxQuoted = 80

// invalid is the error for text that does not parse. what is the kind of text, such as "ref" or "hash".
func invalid(what, text string, cause error) error {
	return fault.BadRequest.Errorf("invalid %s %s: %w", what, quote(text), cause)
}

func quote(text string) string {
	if len([]rune(text)) > maxQuoted {
		return fmt.Sprintf("%.*q...", maxQuoted, text)
	}
	return fmt.Sprintf("%q", text)
}
