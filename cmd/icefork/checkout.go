package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newCheckoutCommand(a *app) *cobra.Command {
	var (
		create bool
		from   string
	)
	cmd := &cobra.Command{
		Use:   "checkout [BRANCH]",
		Short: "Choose the active branch, or print it",
		Long: `Choose the active branch: the one that commands work on when they are given none.
It is remembered for each server. ICEFORK_REF overrides it. Engines are not affected.`,
		Example:           "  icefork checkout -b etl/backfill\n  icefork checkout main",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArguments(1, a.completeBranches),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			switch {
			case from != "" && !create:
				return usageErrorf("--from needs -b")
			case create && len(args) == 0:
				return usageErrorf("-b needs the name of the new branch")
			case len(args) == 0:
				return a.printActiveRef(ctx)
			case create:
				branch, _, err := a.createBranch(ctx, spec.CreateBranchRequest{Name: args[0], From: from})
				if err != nil {
					return err
				}
				return a.switchTo(branch, "a new branch")
			}
			branch, err := a.client.Branch(ctx, args[0])
			if err != nil {
				return err
			}
			return a.switchTo(branch, "branch")
		}),
	}
	cmd.Flags().BoolVarP(&create, "create", "b", false, "create the branch first")
	addRefFlag(cmd, &from, "from", "REF", a.completeRefs, "with -b, where the branch starts (default: the active branch)")
	return cmd
}

func (a *app) printActiveRef(ctx context.Context) error {
	name, err := a.activeRef(ctx)
	if err != nil {
		return err
	}
	// ICEFORK_REF may hold any ref, so this cannot be a whole branch.
	return a.answer(map[string]string{"name": name}, func() { a.out.line("%s", name) })
}

func (a *app) switchTo(branch spec.Branch, what string) error {
	if err := a.rememberBranch(branch.Name); err != nil {
		return err
	}
	if ref := variable(refVariable); ref != "" && !strings.EqualFold(ref, branch.Name) {
		a.notes.line("warning: %s is %s, which overrides this until you unset it", refVariable, ref)
	}
	return a.answer(branch, func() {
		a.out.line("Switched to %s %s (%s).", what, branch.Name, shortHash(branch.Hash))
		a.printBranchCost(branch.Storage, false)
	})
}
