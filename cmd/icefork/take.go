package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// take is one --take as typed: NAME=SIDE, NAME[PARTITION]=SIDE or NAMESPACE.*=SIDE.
type take struct {
	name        []string
	isNamespace bool
	partitions  []string
	side        string
}

func addTakeFlag(cmd *cobra.Command, takes *[]take) {
	cmd.Flags().Var(checkedFlag{"NAME=source|target", func(text string) error {
		parsed, err := parseTake(text)
		*takes = append(*takes, parsed)
		return err
	}}, "take", "keep one side of a table, of every conflict in a namespace, or of 'TABLE[PARTITION]' (repeatable)")
}

func parseTake(text string) (take, error) {
	name, side := text, ""
	if i := strings.LastIndex(text, "="); i >= 0 {
		name, side = strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
	}
	if side != spec.TakeSource && side != spec.TakeTarget {
		return take{}, errors.New("it must end in =source or =target")
	}
	// A bracket inside a quoted name leaves an open quote before it, and so does not split.
	for i, r := range name {
		if r != '[' {
			continue
		}
		if parts, err := spec.SplitName(name[:i]); err == nil {
			partition, closed := strings.CutSuffix(name[i+1:], "]")
			if !closed || !strings.Contains(partition, "=") {
				return take{}, errors.New("write a partition like sales.orders[month=3]=source")
			}
			return take{name: parts, partitions: []string{partition}, side: side}, nil
		}
	}
	name, isNamespace := strings.CutSuffix(name, ".*")
	parts, err := spec.SplitName(name)
	return take{name: parts, isNamespace: isNamespace, side: side}, err
}

// dryRun tries a command's call with these resolutions, and changes nothing.
type dryRun func([]spec.Resolution) (spec.Outcome, error)

// resolutions turns takes into the API's resolutions. Only a dry run can say whether "a.b" is a table or a namespace.
func (a *app) resolutions(ctx context.Context, takes []take, try dryRun) ([]spec.Resolution, error) {
	var conflicts []spec.Conflict
	if slices.ContainsFunc(takes, take.isAmbiguous) {
		_, err := try(nil)
		if failure, ok := errors.AsType[*spec.Failure](err); ok && len(failure.Conflicts) > 0 {
			conflicts = failure.Conflicts
		} else if err != nil {
			return nil, err
		}
	}
	var resolutions []spec.Resolution
	for _, t := range takes {
		table, err := a.table(ctx, t.name)
		if err != nil {
			return nil, err
		}
		resolution := spec.Resolution{Identifier: table, Take: t.side, Partitions: t.partitions}
		if t.isNamespace || t.isAmbiguous() && meansNamespace(t.name, resolution, conflicts, try) {
			resolution.Identifier = spec.Identifier{Namespace: t.name}
		}
		resolutions = append(resolutions, resolution)
	}
	return resolutions, nil
}

func (t take) isAmbiguous() bool { return !t.isNamespace && t.partitions == nil }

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
	// A script passes its --take on the nights without a conflict too. The server refuses a table that neither side has.
	_, err := try([]spec.Resolution{asTable})
	return errors.Is(err, fault.BadRequest)
}
