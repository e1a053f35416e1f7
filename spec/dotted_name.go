package spec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/icefork/icefork/spec/fault"
)

// nameQuotes are the quotes of Trino and of Spark.
const nameQuotes = "\"`"

// SplitName splits a name such as sales.orders or sales."odd.name" into its
// parts. A part may be in double quotes or backticks, inside which a doubled
// quote stands for itself. Spaces around a part are dropped, unless they are
// inside its quotes. No part may be empty.
func SplitName(text string) ([]string, error) {
	var parts []string
	for rest := text; ; rest = rest[1:] {
		part, after, err := cutNamePart(rest)
		if err == nil && part == "" {
			err = errors.New("a part is empty")
		}
		if err != nil {
			return nil, fault.BadRequest.Errorf("invalid name %.200q: %w", text, err)
		}
		parts = append(parts, part)
		rest = after
		if rest == "" {
			return parts, nil
		}
	}
}

// JoinName is the inverse of SplitName. It quotes only the parts that need it.
func JoinName(parts []string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		if part == "" || part != strings.TrimSpace(part) || strings.ContainsAny(part, "."+nameQuotes) {
			part = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
		spelled[i] = part
	}
	return strings.Join(spelled, ".")
}

// cutNamePart takes the first part off text. The rest is empty or starts with a dot.
func cutNamePart(text string) (part, rest string, err error) {
	text = strings.TrimSpace(text)
	switch end := strings.IndexAny(text, "."+nameQuotes); {
	case end < 0:
		return text, "", nil
	case text[end] == '.':
		return strings.TrimSpace(text[:end]), text[end:], nil
	case end > 0:
		return "", "", errors.New("a part that contains a quote must itself be quoted")
	}
	return cutQuotedNamePart(text)
}

func cutQuotedNamePart(text string) (part, rest string, err error) {
	quote := text[:1]
	for rest = text; strings.HasPrefix(rest, quote); {
		var closed bool
		if _, rest, closed = strings.Cut(rest[1:], quote); !closed {
			return "", "", fmt.Errorf("the closing %s is missing", quote)
		}
	}
	part = strings.ReplaceAll(text[1:len(text)-len(rest)-1], quote+quote, quote)
	rest = strings.TrimSpace(rest)
	if rest != "" && rest[0] != '.' {
		return "", "", fmt.Errorf("a dot must follow the closing %s", quote)
	}
	return part, rest, nil
}
