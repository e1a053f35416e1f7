package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

// A blank argument is nearly always a script's unset variable. Read as "use the
// default", it would send a merge to the wrong branch or switch off --expected-hash.
var errBlank = errors.New("it is blank")

// arguments checks a command's positional arguments.
func arguments(least, most int) cobra.PositionalArgs {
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
				return fmt.Errorf("invalid argument %d: %w", i+1, errBlank)
			}
		}
		return nil
	}
}

// optional returns the argument at index i, or nothing if it was left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return strings.TrimSpace(args[i])
	}
	return ""
}

func pathArgument(text string) (string, error) {
	path, err := input.Path(text)
	if err != nil {
		return "", usageErrorf("cannot use %s: %w", text, err)
	}
	return path, nil
}

func parseName(dotted string) ([]string, error) {
	parts, err := spec.SplitName(dotted)
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	return parts, nil
}

// checkedFlag is a flag whose value is checked, and stored, while the command line is parsed.
type checkedFlag struct {
	// placeholder stands for the value in the help.
	placeholder string
	set         func(value string) error
}

func (f checkedFlag) Set(value string) error { return f.set(value) }
func (f checkedFlag) Type() string           { return f.placeholder }
func (f checkedFlag) String() string         { return "" }

func nonBlank(target *string, placeholder string) checkedFlag {
	return checkedFlag{placeholder, func(value string) error {
		*target = strings.TrimSpace(value)
		if *target == "" {
			return errBlank
		}
		return nil
	}}
}

// countFlag is a whole number from 1. pflag's own would read 010 as octal.
type countFlag int

func (f *countFlag) Set(text string) error {
	count, err := input.Count(text)
	if err != nil {
		return err
	}
	if count < 1 {
		return errors.New("it must be at least 1")
	}
	*f = countFlag(count)
	return nil
}

func (f *countFlag) Type() string   { return "int" }
func (f *countFlag) String() string { return strconv.Itoa(int(*f)) }

func addChoiceFlag(cmd *cobra.Command, target *string, name string, choices []string, usage string) {
	cmd.Flags().Var(checkedFlag{strings.Join(choices, "|"), func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("choose %s", strings.Join(choices, " or "))
		}
		*target = value
		return nil
	}}, name, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// addRefFlag adds a flag that names a branch or any ref.
func addRefFlag(
	cmd *cobra.Command, target *string, name, placeholder string, complete cobra.CompletionFunc, usage string,
) {
	cmd.Flags().Var(nonBlank(target, placeholder), name, usage)
	completeFlag(cmd, name, complete)
}

func addExpectedHashFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().Var(nonBlank(target, "HASH"), "expected-hash", "fail with status 3 unless the head is this commit")
}

func addPropertyFlag(cmd *cobra.Command, target *map[string]string, usage string) {
	cmd.Flags().Var(checkedFlag{"KEY=VALUE", func(pair string) error {
		key, value, found := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return errors.New("write it as KEY=VALUE")
		}
		if earlier, given := (*target)[key]; given && earlier != value {
			return fmt.Errorf("%s is already %q", key, earlier)
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[key] = value
		return nil
	}}, "property", usage+" (repeatable)")
}

func addCommitFlags(cmd *cobra.Command, options *spec.CommitOptions) {
	cmd.Flags().StringVarP(&options.Message, "message", "m", "", "the commit's message")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would happen, and change nothing")
	addPropertyFlag(cmd, &options.Properties, "a property of the commit")
	addExpectedHashFlag(cmd, &options.ExpectedHash)
}

func addRefFilterFlags(cmd *cobra.Command, filter *spec.RefFilter) {
	cmd.Flags().StringVar(&filter.Name, "name", "", "only those with this text in their name")
	cmd.Flags().StringVar(&filter.Owner, "owner", "", "only those with this owner")
}
