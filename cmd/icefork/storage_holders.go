package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
)

func newStorageHoldersCommand(a *app) *cobra.Command {
	var before string
	cmd := &cobra.Command{
		Use:     "holders TABLE --before REF",
		Short:   "Name every branch, tag and stretch of history that keeps a table's older files",
		Example: "  icefork storage holders crm.people --before main",
		Args:    arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			table, err := a.parseTable(ctx, args[0])
			if err != nil {
				return err
			}
			ref, err := a.ref(ctx, before)
			if err != nil {
				return err
			}
			holders, err := a.client.Holders(ctx, table, ref)
			if err != nil {
				return err
			}
			return a.answer(holders, func() { a.printHolders(dottedName(table), ref, holders) })
		}),
	}
	addRefFlag(cmd, &before, "before", "REF", a.completeRefs, "the ref at which the rows were gone")
	cmd.MarkFlagsOneRequired("before")
	return cmd
}

func (a *app) printHolders(table, before string, found spec.Holders) {
	if len(found.Holders) == 0 {
		a.out.line("Nothing keeps files of %s from before %s. Any that are still on disk go with the next GC, once older "+
			"than its --min-file-age.", table, before)
	} else {
		rows := [][]string{{"KIND", "NAME", "COMMITS", "NEWEST", "FILES", "SIZE"}}
		for _, h := range found.Holders {
			commits := shortHash(h.To)
			if h.From != h.To {
				commits = shortHash(h.From) + " to " + commits + " (" + humanize.Comma(int64(h.Commits)) + ")"
			}
			rows = append(rows, []string{
				h.Kind, cmp.Or(h.Name, "(deleted branches)"), commits, humanize.Time(h.ToDate), humanize.Comma(h.Files),
				formatBytes(h.Bytes),
			})
		}
		a.out.table("", rows)
		a.out.blank()
		a.out.line("To let go of them:")
		a.out.table("  ", holderRemedies(table, found.Holders))
	}
	if found.PendingDeletes {
		a.notes.line("warning: %s has delete files at %s, and the rows that they hide are still in its live files: compact "+
			"it, and ask again", table, before)
	}
}

// holderRemedies always ends with history, since whatever a ref lets go of becomes that.
func holderRemedies(table string, holders []spec.Holder) [][]string {
	remedies := slices.DeleteFunc([][]string{
		{spec.HolderMergeBase, "fast-forward the branch, or delete it"},
		{
			spec.HolderBranch,
			"once the rows are gone there too: icefork expire-snapshots --all-branches --older-than 0s --table " +
				engines.ShellQuote(table),
		},
		{spec.HolderTag, "delete the tag"},
	}, func(remedy []string) bool {
		return !slices.ContainsFunc(holders, func(h spec.Holder) bool { return h.Kind == remedy[0] })
	})
	return append(remedies, []string{spec.HolderHistory, "icefork gc --apply --table " + engines.ShellQuote(table+"=0s")})
}
