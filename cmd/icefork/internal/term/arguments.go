package term

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

// ErrBlank rejects a blank argument, which is nearly always a script's unset variable. Read as "use the default", it
// would send a merge to the wrong branch or switch off --expected-hash.
var ErrBlank = errors.New("it is blank")

// Args requires from least to most positional arguments, none of them blank.
func Args(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: %s", usage)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q: %s", args[most], usage)
		}
		for i, arg := range args {
			if strings.TrimSpace(arg) == "" {
				return fmt.Errorf("invalid argument %d: %w", i+1, ErrBlank)
			}
		}
		return nil
	}
}

// OptionalArg returns the argument at index i, or "" if it was left out.
func OptionalArg(args []string, i int) string {
	if i < len(args) {
		return strings.TrimSpace(args[i])
	}
	return ""
}

// PathArgument reads a local path as typed. A bad path is a usage error.
func PathArgument(text string) (string, error) {
	path, err := input.Path(text)
	if err != nil {
		return "", UsageErrorf("cannot use %s: %w", text, err)
	}
	return path, nil
}

// ParseName splits a dotted name into its levels. A bad name is a usage error.
func ParseName(dotted string) ([]string, error) {
	parts, err := spec.SplitName(dotted)
	if err != nil {
		return nil, UsageErrorf("%w", err)
	}
	return parts, nil
}

// CutOutsideQuotes is strings.Cut, but skips the quoted levels of a name.
func CutOutsideQuotes(text string, separator byte) (before, after string, found bool) {
	var quote byte
	for i := range len(text) {
		switch c := text[i]; {
		case quote == 0 && c == separator:
			return text[:i], text[i+1:], true
		case quote == 0 && (c == '"' || c == '`'):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return text, "", false
}

// Getenv reads an environment variable, without the spaces and quotes that an env file leaves around its value.
func Getenv(name string) string { return input.Unquote(os.Getenv(name)) }
