package cli

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// NewTablesCommand returns "icefork tables".
func NewTablesCommand(a *command.App) *cobra.Command {
	var namespace spec.Namespace
	cmd := &cobra.Command{
		Use:   "tables [REF]",
		Short: "List the tables and views of a ref",
		Long: "List the tables, views and functions of a ref. " +
			`Rows are counted after deletes; with equality deletes, the count is marked "at most".`,
		Example: `  icefork tables
  icefork tables v1.0 --namespace sales`,
		Args:              term.Args(0, 1),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteRefs),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			ref, err := a.ResolveRef(ctx, term.OptionalArg(args, 0))
			if err != nil {
				return err
			}
			list := spec.EntryList{Entries: []spec.Entry{}}
			for page, err := range a.Client.Entries(ctx, ref, namespace) {
				if err != nil {
					return err
				}
				list.Hash = page.Hash
				list.Entries = append(list.Entries, page.Entries...)
			}
			return a.Answer(list, func() { printEntries(a.Out, a.Notes, list.Entries) })
		}),
	}
	cmd.Flags().Var(term.NewFlag("NAME", func(dotted string) (err error) {
		namespace, err = spec.SplitName(dotted)
		return err
	}), "namespace", "only those in and below this namespace")
	return cmd
}

func printEntries(out, notes *term.Printer, entries []spec.Entry) {
	rows := [][]string{{"NAME", "KIND", "ROWS", "SIZE"}}
	for _, entry := range entries {
		kind, rowCount, size := string(entry.Kind), "-", "-"
		if entry.Uncounted != "" {
			rowCount, size = "?", "?"
			notes.Line("warning: cannot count %s: %s", term.DottedName(entry.Identifier), entry.Uncounted)
		} else if entry.Kind == spec.KindTable {
			rowCount, size = atMost(entry.RowsAtMost, humanize.Comma(entry.Rows)), term.FormatBytes(entry.Bytes)
		}
		if entry.SchemaOnly {
			kind += " (schema only)"
		}
		rows = append(rows, []string{term.DottedName(entry.Identifier), kind, rowCount, size})
	}
	out.Table("", rows)
}

// atMost marks a figure that is an upper bound.
func atMost(isBound bool, figure string) string {
	if isBound {
		return "at most " + figure
	}
	return figure
}
