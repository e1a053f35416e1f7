package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

// plannedWrite is one --write-plan. Its table is resolved once there is a server to ask.
type plannedWrite struct {
	name  []string
	write spec.PlannedWrite
}

func addWritePlanFlag(cmd *cobra.Command, plan *[]plannedWrite) {
	cmd.Flags().Var(term.NewFlag("TABLE:OPERATION[:SIZE]", func(text string) error {
		write, err := parsePlannedWrite(text)
		*plan = append(*plan, write)
		return err
	}), "write-plan", "project the cost of an append, overwrite, delete or compact; "+
		"SIZE is bytes=2GB, rows=N, fraction=0.1 or filter=JSON, and without it the whole table (repeatable)")
}

func parsePlannedWrite(text string) (planned plannedWrite, err error) {
	table, rest, found := term.CutOutsideQuotes(text, ':')
	if !found {
		return planned, errors.New("write it as TABLE:OPERATION[:SIZE], as in sales.orders:append:bytes=2GB")
	}
	if planned.name, err = spec.SplitName(table); err != nil {
		return planned, err
	}
	operation, size, sized := strings.Cut(rest, ":")
	operation = strings.TrimSpace(operation)
	if !slices.Contains([]string{"append", "overwrite", "delete", "compact"}, operation) {
		return planned, fmt.Errorf("the operation is append, overwrite, delete or compact, not %q", operation)
	}
	planned.write.Operation = operation
	if sized {
		err = parseWriteSize(size, &planned.write)
	}
	return planned, err
}

func parseWriteSize(size string, write *spec.PlannedWrite) error {
	unit, value, _ := strings.Cut(size, "=")
	switch strings.TrimSpace(unit) {
	case "bytes":
		bytes, err := input.Size(value)
		write.Bytes = &bytes
		return err
	case "rows":
		rows, err := input.Count(value)
		write.Rows = &rows
		return err
	case "fraction":
		fraction, err := input.Fraction(value)
		write.Fraction = &fraction
		return err
	case "filter":
		write.Filter = json.RawMessage(value)
		if !json.Valid(write.Filter) {
			return errors.New(`filter is an Iceberg expression in JSON, such as {"type":"eq","term":"month","value":3}`)
		}
	default:
		return errors.New("the size is one of bytes=, rows=, fraction= and filter=")
	}
	return nil
}

func resolveWritePlan(
	ctx context.Context, a *command.App, plan []plannedWrite,
) (writes []spec.PlannedWrite, err error) {
	for _, planned := range plan {
		if planned.write.Table, err = a.ResolveTable(ctx, planned.name); err != nil {
			return nil, err
		}
		writes = append(writes, planned.write)
	}
	return writes, nil
}

// printBranchCost prints nothing for a branch that was only looked up.
func printBranchCost(a *command.App, cost *spec.BranchCost, planned bool) {
	switch {
	case cost == nil:
	case planned:
		a.Out.Line("It pins %s of data, and its write plan would add about %s.",
			term.FormatBytes(cost.PinnedBytes), term.FormatBytes(cost.ProjectedDeltaBytes))
	default:
		a.Out.Line("It pins %s of data.", term.FormatBytes(cost.PinnedBytes))
	}
}
