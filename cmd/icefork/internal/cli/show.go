package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// NewShowCommand returns "icefork show".
func NewShowCommand(a *command.App) *cobra.Command {
	var options rowOptions
	cmd := &cobra.Command{
		Use:   "show TABLE [REF]",
		Short: "Show the first rows of a table",
		Example: `  icefork show sales.orders
  icefork show sales.orders v1.0 --filter "total > 100" --limit 5`,
		Args: term.Args(1, 2),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			if err := options.check(a); err != nil {
				return err
			}
			if options.limit > maxRowsPerPage {
				return term.UsageErrorf("--limit is at most 10,000: read more rows with an engine")
			}
			table, err := a.ParseTable(ctx, args[0])
			if err != nil {
				return err
			}
			ref, err := a.ResolveRef(ctx, term.OptionalArg(args, 1))
			if err != nil {
				return err
			}
			query := spec.RowsQuery{Ref: ref, Table: term.DottedName(table), Filter: options.filter}
			rows, err := a.Client.Rows(ctx, query, cmp.Or(int(options.limit), defaultRowLimit))
			if err != nil {
				return err
			}
			return a.Answer(rows, func() { printRows(a.Out, options.format, rows) })
		}),
	}
	options.addFlags(cmd, "show at most this many rows (default: 20)")
	return cmd
}

func printRows(out *term.Printer, format string, rows spec.Rows) {
	style := term.RowStyleOf(format)
	lines := [][]string{style.Names(rows.Columns)}
	for _, row := range rows.Rows {
		lines = append(lines, style.Cells(rows.Columns, row))
	}
	style.Print(out, "", lines)
}
