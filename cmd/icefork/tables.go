package main

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newTablesCommand(a *app) *cobra.Command {
	var namespace spec.Namespace
	cmd := &cobra.Command{
		Use:               "tables [REF]",
		Short:             "List the tables and views of a ref",
		Long:              "List the tables, views and functions of a ref. Rows are counted before delete files are applied.",
		Example:           "  icefork tables\n  icefork tables v1.0 --namespace sales",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArguments(1, a.completeRefs),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			ref, err := a.ref(ctx, optional(args, 0))
			if err != nil {
				return err
			}
			list := spec.EntryList{Entries: []spec.Entry{}}
			for page, err := range a.client.Entries(ctx, ref, namespace) {
				if err != nil {
					return err
				}
				list.Hash, list.Entries = page.Hash, append(list.Entries, page.Entries...)
			}
			return a.answer(list, func() { printEntries(a.out, list.Entries) })
		}),
	}
	cmd.Flags().Var(checkedFlag{"NAME", func(dotted string) (err error) {
		namespace, err = spec.SplitName(dotted)
		return err
	}}, "namespace", "only those in and below this namespace")
	return cmd
}

func printEntries(out *printer, entries []spec.Entry) {
	rows := [][]string{{"NAME", "KIND", "ROWS", "SIZE"}}
	for _, entry := range entries {
		kind, rowCount, size := string(entry.Kind), "-", "-"
		if entry.Kind == spec.KindTable {
			rowCount, size = humanize.Comma(entry.Rows), formatBytes(entry.Bytes)
		}
		if entry.SchemaOnly {
			kind += " (schema only)"
		}
		rows = append(rows, []string{dottedName(entry.Identifier), kind, rowCount, size})
	}
	out.table("", rows)
}
