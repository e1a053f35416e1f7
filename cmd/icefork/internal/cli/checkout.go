package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// NewCheckoutCommand returns "icefork checkout".
func NewCheckoutCommand(a *command.App) *cobra.Command {
	var (
		create bool
		from   string
	)
	cmd := &cobra.Command{
		Use:   "checkout [BRANCH]",
		Short: "Choose the active branch, or print it",
		Long: `Choose the active branch: the one that commands work on when they are given none.
It is remembered for each server. ICEFORK_REF overrides it. Engines are not affected.`,
		Example: `  icefork checkout -b etl/backfill
  icefork checkout main`,
		Args:              term.Args(0, 1),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteBranches),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			switch {
			case from != "" && !create:
				return term.UsageErrorf("--from needs -b")
			case create && len(args) == 0:
				return term.UsageErrorf("-b needs the name of the new branch")
			case len(args) == 0:
				return printActiveRef(ctx, a)
			case create:
				branch, _, err := createBranch(ctx, a, spec.CreateBranchRequest{Name: args[0], From: from})
				if err != nil {
					return err
				}
				return switchTo(a, branch, "a new branch")
			}
			branch, err := a.Client.Branch(ctx, args[0])
			if err != nil {
				return err
			}
			return switchTo(a, branch, "branch")
		}),
	}
	cmd.Flags().BoolVarP(&create, "create", "b", false, "create the branch first")
	command.AddRefFlag(cmd, &from, "from", "REF", a.CompleteRefs,
		"with -b, where the branch starts (default: the active branch)")
	return cmd
}

func printActiveRef(ctx context.Context, a *command.App) error {
	name, err := a.ActiveRef(ctx)
	if err != nil {
		return err
	}
	// ICEFORK_REF may hold any ref, so this cannot be a whole branch.
	return a.Answer(map[string]string{"name": name}, func() { a.Out.Line("%s", name) })
}

func switchTo(a *command.App, branch spec.Branch, what string) error {
	if err := a.RememberBranch(branch.Name); err != nil {
		return err
	}
	if ref := term.Getenv(command.RefVariable); ref != "" && !strings.EqualFold(ref, branch.Name) {
		a.Notes.Line("warning: %s is %s, which overrides this until you unset it", command.RefVariable, ref)
	}
	return a.Answer(branch, func() {
		a.Out.Line("Switched to %s %s (%s).", what, branch.Name, term.ShortHash(branch.Hash))
		printBranchCost(a, branch.Storage, false)
	})
}
