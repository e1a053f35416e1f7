package serve

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

// flagsFromEnvironment fills in the flags that the command line left out.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "ICEFORK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if err != nil || flag.Changed || term.Getenv(name) == "" || flag.Name == "help" {
			return
		}
		if invalid := setFromVariable(flag.Value, name); invalid != nil {
			err = term.UsageErrorf("%s: %w", name, invalid)
		}
	})
	return err
}

func setFromVariable(flag pflag.Value, name string) error {
	switch flag := flag.(type) {
	case textFlag:
		return flag.Set(strings.TrimSpace(os.Getenv(name)))
	case pflag.SliceValue:
		var values []string
		for item := range strings.SplitSeq(term.Getenv(name), ",") {
			if value := input.Unquote(item); value != "" {
				values = append(values, value)
			}
		}
		return flag.Replace(values)
	}
	if flag.Type() != "bool" {
		return flag.Set(term.Getenv(name))
	}
	on, err := input.Switch(term.Getenv(name))
	if err != nil {
		return err
	}
	return flag.Set(strconv.FormatBool(on))
}

// textFlag is a setting that is parsed with its quotes, since quotes matter in a path or a name.
type textFlag struct {
	target *string
	read   func(text string) (string, error)
}

func (f textFlag) Set(text string) (err error) {
	*f.target, err = f.read(text)
	return err
}

func (f textFlag) Type() string   { return "string" }
func (f textFlag) String() string { return *f.target }

func locationFlag(target *string) textFlag { return textFlag{target, input.Location} }

func dataDirFlag(target *string) textFlag {
	*target = "./icefork-data"
	return textFlag{target, input.Path}
}

// readNamespace leaves double quotes to SplitName, for which "a.b" is one level.
func readNamespace(text string) (string, error) {
	if !strings.HasPrefix(text, `"`) {
		text = input.Unquote(text)
	}
	levels, err := spec.SplitName(text)
	return spec.JoinName(levels), err
}
