package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Take is one --take as typed: NAME=SIDE, NAME[PARTITION]=SIDE or NAMESPACE.*=SIDE.
type Take struct {
	Name        []string
	IsNamespace bool
	Partitions  []string
	Side        string
	// Rows is set for --take-rows.
	Rows bool
}

func addTakeFlag(cmd *cobra.Command, takes *[]Take) {
	cmd.Flags().Var(term.NewFlag("NAME=source|target", func(text string) error {
		parsed, err := ParseTake(text)
		*takes = append(*takes, parsed)
		return err
	}), "take", "keep one side of a table, of every conflict in a namespace, or of 'TABLE[PARTITION]' (repeatable)")
}

func addTakeRowsFlag(cmd *cobra.Command, takes *[]Take) {
	cmd.Flags().Var(term.NewFlag("TABLE=source|target", func(text string) error {
		parsed, err := ParseTake(text)
		if err == nil && !parsed.isAmbiguous() {
			return errors.New("it takes one whole table, as in sales.orders=source")
		}
		parsed.Rows = true
		*takes = append(*takes, parsed)
		return err
	}), "take-rows", "keep one side of a table's conflicting rows, and merge the rest by row (repeatable)")
}

// ParseTake parses the value of one --take.
func ParseTake(text string) (Take, error) {
	name, side := text, ""
	if i := strings.LastIndex(text, "="); i >= 0 {
		name, side = strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
	}
	if side != spec.TakeSource && side != spec.TakeTarget {
		return Take{}, errors.New("it must end in =source or =target")
	}
	if table, rest, found := term.CutOutsideQuotes(name, '['); found {
		partition, closed := strings.CutSuffix(rest, "]")
		if !closed || !strings.Contains(partition, "=") && partition != spec.Unpartitioned {
			return Take{}, errors.New(
				`write a partition like sales.orders[month=3]=source, and a name with brackets like sales."t[1]"=source`)
		}
		parts, err := spec.SplitName(table)
		return Take{Name: parts, Partitions: []string{partition}, Side: side}, err
	}
	name, isNamespace := strings.CutSuffix(name, ".*")
	parts, err := spec.SplitName(name)
	return Take{Name: parts, IsNamespace: isNamespace, Side: side}, err
}

// dryRun tries a command's call with these resolutions, and changes nothing.
type dryRun func([]spec.Resolution) (spec.Outcome, error)

// Resolutions turns takes into the API's resolutions. Only a dry run can say whether "a.b" is a table or a namespace.
func (a *App) Resolutions(ctx context.Context, takes []Take, try dryRun) ([]spec.Resolution, error) {
	var conflicts []spec.Conflict
	if slices.ContainsFunc(takes, Take.isAmbiguous) {
		_, err := try(nil)
		if failure, ok := errors.AsType[*spec.Failure](err); ok && len(failure.Conflicts) > 0 {
			conflicts = failure.Conflicts
		} else if err != nil {
			return nil, err
		}
	}
	var resolutions []spec.Resolution
	for _, t := range takes {
		table, err := a.ResolveTable(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		resolution := spec.Resolution{Identifier: table, Take: t.Side, Partitions: t.Partitions, Rows: t.Rows}
		if t.IsNamespace || t.isAmbiguous() && meansNamespace(t.Name, resolution, conflicts, try) {
			resolution.Identifier = spec.Identifier{Namespace: t.Name}
		}
		resolutions = append(resolutions, resolution)
	}
	return resolutions, nil
}

func (t Take) isAmbiguous() bool { return !t.IsNamespace && t.Partitions == nil && !t.Rows }

// meansNamespace prefers the table where both readings have conflicts, since that discards less.
func meansNamespace(name []string, asTable spec.Resolution, conflicts []spec.Conflict, try dryRun) bool {
	inNamespace := false
	for _, conflict := range conflicts {
		id := conflict.Identifier
		if id.Name == asTable.Identifier.Name && slices.Equal(id.Namespace, asTable.Identifier.Namespace) {
			return false
		}
		inNamespace = inNamespace || len(id.Namespace) >= len(name) && slices.Equal(id.Namespace[:len(name)], name)
	}
	if inNamespace {
		return true
	}
	// A script passes its --take even when there is no conflict. The server refuses a table that neither side has.
	_, err := try([]spec.Resolution{asTable})
	return errors.Is(err, fault.BadRequest)
}
