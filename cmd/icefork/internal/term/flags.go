package term

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

// checkedFlag is a flag whose value is checked, and stored, while the command line is parsed.
type checkedFlag struct {
	placeholder string
	set         func(value string) error
	// given has the values as they were typed.
	given []string
}

// NewFlag returns a flag that passes each value to set. The placeholder stands for the value in the help.
func NewFlag(placeholder string, set func(value string) error) pflag.Value {
	return &checkedFlag{placeholder: placeholder, set: set}
}

func (f *checkedFlag) Set(value string) error {
	f.given = append(f.given, value)
	return f.set(value)
}

func (f *checkedFlag) Type() string   { return f.placeholder }
func (f *checkedFlag) String() string { return "" }

// NonBlank returns a string flag that rejects a blank value.
func NonBlank(target *string, placeholder string) pflag.Value {
	return NewFlag(placeholder, func(value string) error {
		*target = strings.TrimSpace(value)
		if *target == "" {
			return ErrBlank
		}
		return nil
	})
}

// CountFlag is a whole number from 1. The int flag of pflag would read 010 as octal.
type CountFlag int

func (f *CountFlag) Set(text string) error {
	count, err := input.Count(text)
	if err != nil {
		return err
	}
	if count < 1 {
		return errors.New("it must be at least 1")
	}
	*f = CountFlag(count)
	return nil
}

func (f *CountFlag) Type() string   { return "int" }
func (f *CountFlag) String() string { return strconv.Itoa(int(*f)) }

// AddChoiceFlag adds a flag whose value is one of choices.
func AddChoiceFlag(cmd *cobra.Command, target *string, name string, choices []string, usage string) {
	cmd.Flags().Var(NewFlag(strings.Join(choices, "|"), func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("choose %s", english.WordSeries(choices, "or"))
		}
		*target = value
		return nil
	}), name, usage)
	CompleteFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// CompleteFlag sets the shell completion of a flag.
func CompleteFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // only a mistyped flag name gets here
	}
}

// AddNamesFlag adds a repeatable flag that takes one dotted name.
func AddNamesFlag(cmd *cobra.Command, names *[][]string, name, usage string) {
	cmd.Flags().Var(NewFlag("NAME", func(text string) error {
		// Read as one name, a list would match nothing, and --exclude would leave nothing out.
		if strings.ContainsAny(text, ",*") && !strings.ContainsAny(text, "\"`") {
			return errors.New("it takes one name, and reaches all beneath it: repeat the flag for each, without , or *")
		}
		parts, err := spec.SplitName(text)
		*names = append(*names, parts)
		return err
	}), name, usage)
}
