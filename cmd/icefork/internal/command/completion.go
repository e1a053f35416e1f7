package command

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/escape"
	"github.com/icefork/icefork/spec"
)

// completionTimeout keeps a slow server from freezing the shell.
const completionTimeout = 2 * time.Second

// CompleteBranches completes the name of a branch that is not archived.
func (a *App) CompleteBranches(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeNames(a, cmd, typed, func(ctx context.Context) iter.Seq2[spec.Branch, error] {
		return a.Client.Branches(ctx, spec.RefFilter{Name: typed})
	}, func(branch spec.Branch) string { return branch.Name })
}

// CompleteArchivedBranches completes the name of an archived branch.
func (a *App) CompleteArchivedBranches(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeNames(a, cmd, typed, func(ctx context.Context) iter.Seq2[spec.Branch, error] {
		return a.Client.Branches(ctx, spec.RefFilter{Name: typed, State: spec.StateArchived})
	}, func(branch spec.Branch) string { return branch.Name })
}

// CompleteTags completes the name of a tag.
func (a *App) CompleteTags(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completeNames(a, cmd, typed, func(ctx context.Context) iter.Seq2[spec.Tag, error] {
		return a.Client.Tags(ctx, spec.RefFilter{Name: typed})
	}, func(tag spec.Tag) string { return tag.Name })
}

// CompleteRefs completes the name of a branch or a tag.
func (a *App) CompleteRefs(
	cmd *cobra.Command, args []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	branches, _ := a.CompleteBranches(cmd, args, typed)
	tags, directive := a.CompleteTags(cmd, args, typed)
	return append(branches, tags...), directive
}

// completeNames ignores errors, which a shell cannot show in the middle of a command line.
func completeNames[Ref any](
	a *App, cmd *cobra.Command, typed string, list func(context.Context) iter.Seq2[Ref, error], nameOf func(Ref) string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	if a.connect() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names []cobra.Completion
	for ref, err := range list(ctx) {
		if err == nil && strings.HasPrefix(nameOf(ref), typed) {
			names = append(names, escape.Line(nameOf(ref)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// CompleteFirst completes only the first n arguments of a command.
func CompleteFirst(n int, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= n {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// CompleteRuns completes a run's id. It offers only the latest runs, since their number has no bound.
func (a *App) CompleteRuns(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	const latest = 100
	return completeNames(a, cmd, typed, func(ctx context.Context) iter.Seq2[spec.Run, error] {
		return term.AtMost(latest, a.Client.Runs(ctx, spec.RunFilter{}))
	}, func(run spec.Run) string { return run.ID })
}
