package term

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/shell"
)

// Flag is a flag as it was typed. A switch that is on has no value.
type Flag struct{ Name, Value string }

// Attempt is a command that was refused, or one that would do the same.
type Attempt struct {
	// Start is the command up to its arguments, ready for a shell.
	Start string
	Args  []string
	Flags []Flag
}

// AttemptOf returns a command as it was typed.
func AttemptOf(cmd *cobra.Command) Attempt {
	attempt := Attempt{Start: cmd.CommandPath(), Args: cmd.Flags().Args()}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		var values []string
		switch value := f.Value.(type) {
		case *checkedFlag:
			values = value.given
		case pflag.SliceValue:
			values = value.GetSlice()
		default:
			values = []string{value.String()}
		}
		for _, value := range values {
			switch {
			case f.Value.Type() == "bool" && value == "true":
				attempt.Flags = append(attempt.Flags, Flag{Name: f.Name})
			case f.Value.Type() == "bool":
				attempt.Flags = append(attempt.Flags, Flag{Name: f.Name + "=false"})
			case value != "":
				attempt.Flags = append(attempt.Flags, Flag{f.Name, value})
			}
		}
	})
	return attempt
}

// Keeping returns the attempt with only the flags that have these names.
func (a Attempt) Keeping(names ...string) Attempt {
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return !slices.Contains(names, f.Name) })
	return a
}

// Without returns the attempt without the flags that have these names.
func (a Attempt) Without(names ...string) Attempt {
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return slices.Contains(names, f.Name) })
	return a
}

// With returns the command line with more flags, and without those that they replace.
func (a Attempt) With(more ...Flag) string {
	isReplaced := func(old Flag) bool { return slices.ContainsFunc(more, old.yieldsTo) }
	kept := slices.DeleteFunc(slices.Clone(a.Flags), isReplaced)
	var flags []string
	for _, f := range append(kept, more...) {
		flags = append(flags, "--"+f.Name)
		if f.Value != "" {
			flags = append(flags, f.Value)
		}
	}
	words := slices.Concat(a.Args, flags)
	if slices.ContainsFunc(a.Args, shell.LooksLikeFlag) {
		words = slices.Concat(flags, []string{"--"}, a.Args)
	}
	return strings.TrimSpace(a.Start + " " + shell.Join(words...))
}

// yieldsTo reports whether a later flag decides what f decides. The takes of two partitions go together.
func (f Flag) yieldsTo(later Flag) bool {
	if !strings.HasPrefix(f.Name, "take") || !strings.HasPrefix(later.Name, "take") {
		return f.Name == later.Name
	}
	name, partition := f.taken()
	laterName, laterPartition := later.taken()
	isBare := len(name) == 1 && len(laterName) == 2 && name[0] == laterName[1]
	return (isBare || slices.Equal(name, laterName)) &&
		(partition == "" || laterPartition == "" || partition == laterPartition)
}

// taken splits the value of a --take or --take-rows, which is known to be valid.
func (f Flag) taken() (name []string, partition string) {
	dotted, partition, _ := CutOutsideQuotes(f.Value[:strings.LastIndex(f.Value, "=")], '[')
	name, _ = spec.SplitName(dotted)
	return name, partition
}

type attemptError struct {
	error
	attempt Attempt
}

func (e attemptError) Unwrap() error { return e.error }

// AsAttempt makes the report of err build on another command than the one that was typed.
func AsAttempt(attempt Attempt, err error) error { return attemptError{err, attempt} }

// refusedAttempt returns the command on which the ways on from err build, and a command whose flags it can take.
func refusedAttempt(cmd *cobra.Command, err error) (Attempt, *cobra.Command) {
	attempt := AttemptOf(cmd)
	if other, ok := errors.AsType[attemptError](err); ok {
		attempt = other.attempt
		cmd, _, _ = cmd.Root().Find(strings.Fields(attempt.Start)[1:])
	}
	// With other options the review no longer matches, so the next step is another review.
	if unreviewed := attempt.Without("expected-tables"); len(unreviewed.Flags) < len(attempt.Flags) {
		attempt.Flags = slices.Concat(unreviewed.Without("dry-run").Flags, []Flag{{Name: "dry-run"}})
	}
	return attempt, cmd
}
