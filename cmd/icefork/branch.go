package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newBranchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "branch", Short: "List, create, show, rename, archive and delete branches"}
	cmd.AddCommand(newBranchListCommand(a), newBranchCreateCommand(a), newBranchShowCommand(a),
		newBranchRenameCommand(a), newBranchDeleteCommand(a), newBranchArchiveCommand(a), newBranchRestoreCommand(a),
		newBranchKeepCommand(a))
	return cmd
}

func newBranchListCommand(a *app) *cobra.Command {
	var filter spec.RefFilter
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List branches; a star marks the active one",
		Args:  arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			branches, err := collect(a.client.Branches(ctx, filter))
			if err != nil {
				return err
			}
			active, err := a.uncheckedActiveRef()
			if err != nil {
				return err
			}
			return a.answer(spec.BranchList{Branches: branches}, func() {
				rows := [][]string{{"  BRANCH", "HEAD", "UPSTREAM", "OWNER", "LAST WRITE", "ARCHIVE"}}
				for _, b := range branches {
					mark := "  "
					if strings.EqualFold(b.Name, active) {
						mark = "* "
					}
					rows = append(rows, []string{
						mark + b.Name, shortHash(b.Hash), cmp.Or(b.Upstream, "-"), b.Owner, humanize.Time(b.LastWriteAt), archiveCell(b),
					})
				}
				a.out.table("", rows)
				a.printReminders(branches)
			})
		}),
	}
	addRefFilterFlags(cmd, &filter)
	addChoiceFlag(cmd, &filter.State, "state", []string{spec.StateActive, spec.StateArchived, spec.StateAll},
		"only those in this state (default: active)")
	return cmd
}

func newBranchCreateCommand(a *app) *cobra.Command {
	var (
		request spec.CreateBranchRequest
		plan    []plannedWrite
	)
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a branch; no file is copied",
		Example: "  icefork branch create etl/backfill --write-plan sales.orders:append:bytes=2GB\n  icefork branch create " +
			"dev --from v1.0 --schema-only",
		Args: arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) (err error) {
			request.Name = args[0]
			if request.WritePlan, err = a.resolveWritePlan(ctx, plan); err != nil {
				return err
			}
			branch, created, err := a.createBranch(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(branch, func() {
				a.printCreated("branch", branch.Name, branch.Hash, created)
				a.printBranchCost(branch.Storage, len(plan) > 0)
			})
		}),
	}
	addRefFlag(cmd, &request.From, "from", "REF", a.completeRefs, "where the branch starts (default: the active branch)")
	cmd.Flags().BoolVar(&request.IfNotExists, "if-not-exists", false,
		"succeed if the branch exists, and leave it as it is")
	cmd.Flags().BoolVar(&request.SchemaOnly, "schema-only", false, "give every table its schema and no rows")
	addWritePlanFlag(cmd, &plan)
	return cmd
}

func (a *app) createBranch(
	ctx context.Context, request spec.CreateBranchRequest,
) (branch spec.Branch, created bool, err error) {
	if request.From, err = a.ref(ctx, request.From); err != nil {
		return spec.Branch{}, false, err
	}
	return a.client.CreateBranch(ctx, request)
}

func newBranchShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "show [NAME]",
		Short:             "Show a branch, by default the active one",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArguments(1, a.completeBranches),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			name, err := a.branchOrActive(ctx, optional(args, 0))
			if err != nil {
				return err
			}
			branch, err := a.client.Branch(ctx, name)
			if err != nil {
				return err
			}
			return a.answer(branch, func() {
				a.out.table("", append([][]string{
					{"Branch:", branch.Name}, {"Head:", branch.Hash}, {"Upstream:", cmp.Or(branch.Upstream, "-")},
					{"Owner:", branch.Owner}, {"State:", branch.State}, {"Protected:", strconv.FormatBool(branch.Protected)},
					{"Created:", formatDate(branch.CreatedAt)}, {"Last write:", formatDate(branch.LastWriteAt)},
				}, archiveFacts(branch)...))
			})
		}),
	}
}

func newBranchRenameCommand(a *app) *cobra.Command {
	var request spec.UpdateBranchRequest
	cmd := &cobra.Command{
		Use:               "rename NAME NEW_NAME",
		Short:             "Rename a branch",
		Args:              arguments(2, 2),
		ValidArgsFunction: firstArguments(1, a.completeBranches),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			request.Name = &args[1]
			branch, err := a.client.UpdateBranch(ctx, args[0], request)
			if err != nil {
				return err
			}
			defer a.moveActiveBranch(args[0], branch.Name)
			return a.answer(branch, func() { a.out.line("Renamed branch %s to %s.", args[0], branch.Name) })
		}),
	}
	addExpectedHashFlag(cmd, &request.ExpectedHash)
	return cmd
}

func newBranchDeleteCommand(a *app) *cobra.Command {
	var expectedHash string
	cmd := &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a branch; its commits and files stay until GC",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArguments(1, a.completeBranches),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			branch, err := a.client.Branch(ctx, args[0])
			if err != nil {
				return err
			}
			// Expecting the head just read makes sure that the hash printed is the last one.
			if err := a.client.DeleteBranch(ctx, branch.Name, cmp.Or(expectedHash, branch.Hash)); err != nil {
				return err
			}
			defer a.moveActiveBranch(branch.Name, mainBranch)
			return a.answer(branch, func() { a.printDeleted("branch", branch.Name, branch.Hash) })
		}),
	}
	addExpectedHashFlag(cmd, &expectedHash)
	return cmd
}

// printCreated serves branches and tags, as does printDeleted.
func (a *app) printCreated(kind, name, hash string, created bool) {
	if created {
		a.out.line("Created %s %s at %s.", kind, name, shortHash(hash))
	} else {
		a.out.line("The %s %s already exists, at %s.", kind, name, shortHash(hash))
	}
}

func (a *app) printDeleted(kind, name, hash string) {
	a.out.line("Deleted %s %s (was %s). To undo:", kind, name, shortHash(hash))
	a.out.line("  icefork %s create --from @%s %s", kind, hash, asArgument(name))
}
