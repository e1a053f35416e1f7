package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// NewResetCommand returns "icefork reset".
func NewResetCommand(a *command.App) *cobra.Command {
	var request spec.ResetRequest
	cmd := &cobra.Command{
		Use:   "reset REF",
		Short: "Give a branch another ref's whole state",
		Long: "Give a branch another ref's whole state. " +
			"This adds one commit and rewrites none, so it can be undone too.",
		Example: `  icefork reset main^1 --branch main
  icefork reset 'main*2025-05-19T06:00:00Z' --branch main --dry-run`,
		Args:              term.Args(1, 1),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteRefs),
	}
	command.AddReviewFlag(cmd, &request.Review)
	changeBranch(a, cmd, &request.CommitOptions, func(ctx context.Context, branch string, args []string) (err error) {
		if request.To, err = a.ResolveRef(ctx, args[0]); err != nil {
			return err
		}
		outcome, err := a.Client.Reset(ctx, branch, request)
		if err != nil {
			return err
		}
		return a.AnswerOutcome(term.Action{Verb: "reset", Done: "Reset", Object: branch + " to " + request.To}, outcome)
	})
	return cmd
}

// NewRestoreTableCommand returns "icefork restore-table".
func NewRestoreTableCommand(a *command.App) *cobra.Command {
	var request spec.RestoreTableRequest
	cmd := &cobra.Command{
		Use:   "restore-table TABLE (--from REF | --snapshot-id ID | --table-tag TAG)",
		Short: "Put one table back, even a dropped one",
		Example: `  icefork restore-table sales.orders --from v1.0
  icefork restore-table sales.orders --snapshot-id 3051729675574597004 --branch fix`,
		Args: term.Args(1, 1),
	}
	command.AddReviewFlag(cmd, &request.Review)
	changeBranch(a, cmd, &request.CommitOptions, func(ctx context.Context, branch string, args []string) (err error) {
		if request.Table, err = a.ParseTable(ctx, args[0]); err != nil {
			return err
		}
		if request.From != "" {
			if request.From, err = a.ResolveRef(ctx, request.From); err != nil {
				return err
			}
		}
		outcome, err := a.Client.RestoreTable(ctx, branch, request)
		if err != nil {
			return err
		}
		action := term.Action{Verb: "restore", Done: "Restored", Object: term.DottedName(request.Table) + " on " + branch}
		return a.AnswerOutcome(action, outcome)
	})
	command.AddRefFlag(cmd, &request.From, "from", "REF", a.CompleteRefs, "take the table as this ref holds it")
	cmd.Flags().Var(term.NonBlank(&request.TableTag, "TAG"), "table-tag", "go back to one of the table's own Iceberg tags")
	cmd.Flags().Var(term.NewFlag("ID", func(text string) error {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errors.New("it is not a 64-bit integer")
		}
		request.SnapshotID = &id
		return nil
	}), "snapshot-id", "go back to one of the table's own snapshots")
	cmd.MarkFlagsOneRequired("from", "snapshot-id", "table-tag")
	cmd.MarkFlagsMutuallyExclusive("from", "snapshot-id", "table-tag")
	return cmd
}

// NewRevertCommand returns "icefork revert".
func NewRevertCommand(a *command.App) *cobra.Command {
	return newPickCommand(a, "Reverted", (*client.Client).Revert, &cobra.Command{
		Use:   "revert COMMIT",
		Short: "Undo the changes of one commit",
		Long: `Undo the changes of one commit, in a new commit, and keep what was written since. It removes the
commit's files if they are live, and otherwise its rows. It conflicts if those rows have changed.
For --take, the source is the table as it was before that commit.`,
		Example: "  icefork revert 4307792b --branch main",
	})
}

// NewCherryPickCommand returns "icefork cherry-pick".
func NewCherryPickCommand(a *command.App) *cobra.Command {
	return newPickCommand(a, "Cherry-picked", (*client.Client).CherryPick, &cobra.Command{
		Use:   "cherry-pick COMMIT",
		Short: "Apply the changes of one commit",
		Long: `Apply the changes of one commit, in a new commit, and keep the branch's own work. It uses the
commit's files if it can, and otherwise its rows. It conflicts if the branch has changed those rows.
For --take, the source is the table as that commit left it.`,
		Example: "  icefork cherry-pick etl/backfill^1 --branch main",
	})
}

type pickFunc func(*client.Client, context.Context, string, spec.PickRequest) (spec.Outcome, error)

// newPickCommand completes cmd as a command that reverts or applies one commit.
func newPickCommand(a *command.App, done string, pick pickFunc, cmd *cobra.Command) *cobra.Command {
	var (
		request  spec.PickRequest
		strategy spec.MergeOptions
		takes    []command.Take
	)
	cmd.Args = term.Args(1, 1)
	cmd.ValidArgsFunction = command.CompleteFirst(1, a.CompleteRefs)
	command.AddStrategyFlags(cmd, &strategy, &takes)
	cmd.Flag("granularity").Usage = "table or partition conflicts where the commit's files are gone (default: row)"
	cmd.Flag("on-conflict").Usage = "what to do where the branch has written since (default: union-appends)"
	command.AddReviewFlag(cmd, &request.Review)
	changeBranch(a, cmd, &request.CommitOptions, func(ctx context.Context, branch string, args []string) (err error) {
		if request.Commit, err = a.ResolveRef(ctx, args[0]); err != nil {
			return err
		}
		request.Granularity, request.OnConflict, request.Key = strategy.Granularity, strategy.OnConflict, strategy.Key
		request.Resolutions, err = a.Resolutions(ctx, takes, func(resolutions []spec.Resolution) (spec.Outcome, error) {
			trial := request
			trial.DryRun, trial.Resolutions, trial.ExpectedTables = true, resolutions, ""
			return pick(a.Client, ctx, branch, trial)
		})
		if err != nil {
			return err
		}
		outcome, err := pick(a.Client, ctx, branch, request)
		if err != nil {
			return err
		}
		return a.AnswerOutcome(term.Action{Verb: cmd.Name(), Done: done, Object: request.Commit + " on " + branch}, outcome)
	})
	return cmd
}
