package main

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newLogCommand(a *app) *cobra.Command {
	var (
		filter  spec.LogFilter
		limit   int
		oneline bool
	)
	cmd := &cobra.Command{
		Use:               "log [REF]",
		Short:             "Show the commits of a ref, newest first",
		Example:           "  icefork log -n 5\n  icefork log main --table sales.orders --since 2025-05-01 --oneline",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArguments(1, a.completeRefs),
	}
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) (err error) {
		if filter.Table != "" {
			table, err := a.parseTable(ctx, filter.Table)
			if err != nil {
				return err
			}
			filter.Table = dottedName(table)
		}
		if filter.Ref, err = a.ref(ctx, optional(args, 0)); err != nil {
			return err
		}
		return a.printLog(atMost(limit, a.client.Log(ctx, filter)), oneline)
	})
	flags := cmd.Flags()
	flags.VarP((*countFlag)(&limit), "max-count", "n", "show at most this many commits")
	flags.BoolVar(&oneline, "oneline", false, "show each commit as its short hash and the first line of its message")
	flags.StringVar(&filter.Author, "author", "", "only commits with this text in the author's name or email")
	flags.StringVar(&filter.Message, "message", "", "only commits with this text in the message")
	flags.Var(nonBlank(&filter.Since, "TIME"), "since",
		"only commits at or after this time (2025-05-19, 2025-05-19T06:11:33Z)")
	flags.Var(nonBlank(&filter.Until, "TIME"), "until", "only commits at or before this time")
	flags.Var(nonBlank(&filter.Table, "NAME"), "table", "only commits that changed this table or view")
	flags.BoolVar(&filter.FirstParent, "first-parent", false, "leave out the commits that merges brought in")
	addPropertyFlag(cmd, &filter.Properties, "only commits with this property")
	return cmd
}

// atMost ends a list after limit items, before it fetches another page. Zero means no limit.
func atMost[T any](limit int, list iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := 0
		for item, err := range list {
			if seen++; !yield(item, err) || seen == limit {
				return
			}
		}
	}
}

// printLog prints text as the pages arrive, so that a pager shows a long history at once.
func (a *app) printLog(commits iter.Seq2[spec.Commit, error], oneline bool) error {
	if a.json {
		all, err := collect(commits)
		if err != nil {
			return err
		}
		return a.out.json(spec.CommitList{Commits: all})
	}
	first := true
	for commit, err := range commits {
		if err != nil {
			return err
		}
		if oneline {
			subject, _, _ := strings.Cut(commit.Message, "\n")
			a.out.text("", shortHash(commit.Hash)+" "+subject)
			continue
		}
		if !first {
			a.out.blank()
		}
		first = false
		printCommit(a.out, commit)
	}
	return nil
}

func printCommit(out *printer, commit spec.Commit) {
	out.line("commit %s", commit.Hash)
	parents := make([]string, len(commit.Parents))
	for i, parent := range commit.Parents {
		parents[i] = shortHash(parent)
	}
	if len(parents) == 1 {
		out.line("Parent: %s", parents[0])
	} else if len(parents) > 1 {
		out.line("Merge:  %s", strings.Join(parents, " "))
	}
	out.line("Author: %s", formatPerson(commit.Author))
	if commit.Committer.Name != commit.Author.Name {
		out.line("Commit: %s", formatPerson(commit.Committer))
	}
	out.line("Date:   %s", formatDate(commit.CommitDate))
	if len(commit.Properties) > 0 {
		out.line("Properties:")
	}
	for _, key := range slices.Sorted(maps.Keys(commit.Properties)) {
		out.line("  %s=%s", key, commit.Properties[key])
	}
	out.blank()
	out.text("    ", commit.Message)
}

func formatPerson(person spec.Person) string {
	if person.Email == "" {
		return person.Name
	}
	return person.Name + " <" + person.Email + ">"
}
