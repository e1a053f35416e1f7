package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newMergeCommand(a *app) *cobra.Command {
	var (
		request spec.MergeRequest
		takes   []take
		into    string
	)
	cmd := &cobra.Command{
		Use:   "merge SOURCE",
		Short: "Merge a ref into a branch, in one commit or not at all",
		Long: `Merge a ref into a branch, in one commit or not at all.

A table to which both sides only appended gets the rows of both. With
--granularity partition, any work in different partitions merges too.
On a conflict nothing changes, and the exit status is 3.`,
		Example: `  icefork merge etl/backfill --into main --dry-run
  icefork merge etl/backfill --into main --take sales.orders=source
  icefork merge fix --into main --granularity partition --take 'sales.orders[month=3]=source'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArguments(1, a.completeRefs),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			target, err := a.branchOrActive(ctx, into)
			if err != nil {
				return err
			}
			if into == "" && strings.EqualFold(args[0], target) {
				return usageErrorf("%s is the active branch: name the target with --into", target)
			}
			if request.Source, err = a.ref(ctx, args[0]); err != nil {
				return err
			}
			request.Resolutions, err = a.resolutions(ctx, takes, func(resolutions []spec.Resolution) (spec.Outcome, error) {
				trial := request
				trial.DryRun, trial.Resolutions = true, resolutions
				return a.client.Merge(ctx, target, trial)
			})
			if err != nil {
				return err
			}
			outcome, err := a.client.Merge(ctx, target, request)
			if err != nil {
				return err
			}
			if request.DeleteSource && !request.DryRun {
				defer a.noteSourceDeleted(request.Source, target)
			}
			return a.printOutcome(action{"merge", "Merged", request.Source + " into " + target}, outcome)
		}),
	}
	addRefFlag(cmd, &into, "into", "BRANCH", a.completeBranches, "the branch to merge into (default: the active branch)")
	cmd.Flags().BoolVar(&request.DeleteSource, "delete-source", false, "delete the source branch once it is merged")
	addStrategyFlags(cmd, &request.MergeOptions)
	addTakeFlag(cmd, &takes)
	addCommitFlags(cmd, &request.CommitOptions)
	return cmd
}

func (a *app) noteSourceDeleted(source, target string) {
	a.notes.line("Deleted branch %s.", source)
	a.moveActiveBranch(source, target)
}

func newFastForwardCommand(a *app) *cobra.Command {
	var (
		request spec.FastForwardRequest
		takes   []take
	)
	cmd := &cobra.Command{
		Use:   "fast-forward",
		Short: "Fast-forward to latest",
		Long: `Fast-forward to latest: bring the upstream's changes into a branch, as one merge commit.
The branch keeps its own work. For --take, the upstream is the source and the branch is the target.`,
		Example: "  icefork fast-forward --branch etl/backfill",
		Args:    arguments(0, 0),
	}
	a.changeBranch(cmd, &request.CommitOptions, func(ctx context.Context, branch string, _ []string) (err error) {
		if request.From != "" {
			if request.From, err = a.ref(ctx, request.From); err != nil {
				return err
			}
		}
		request.Resolutions, err = a.resolutions(ctx, takes, func(resolutions []spec.Resolution) (spec.Outcome, error) {
			trial := request
			trial.DryRun, trial.Resolutions = true, resolutions
			return a.client.FastForward(ctx, branch, trial)
		})
		if err != nil {
			return err
		}
		outcome, err := a.client.FastForward(ctx, branch, request)
		if err != nil {
			return err
		}
		return a.printOutcome(action{
			"fast-forward", "Fast-forwarded", branch + " to " + cmp.Or(request.From, "latest"),
		}, outcome)
	})
	addRefFlag(cmd, &request.From, "from", "REF", a.completeRefs,
		"where the changes come from (default: the branch's upstream)")
	addStrategyFlags(cmd, &request.MergeOptions)
	addTakeFlag(cmd, &takes)
	return cmd
}

// changeBranch makes cmd a command that adds one commit to --branch, by default the active one.
func (a *app) changeBranch(
	cmd *cobra.Command, options *spec.CommitOptions, body func(ctx context.Context, branch string, args []string) error,
) {
	var named string
	addRefFlag(cmd, &named, "branch", "BRANCH", a.completeBranches, "the branch to change (default: the active branch)")
	addCommitFlags(cmd, options)
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		branch, err := a.branchOrActive(ctx, named)
		if err != nil {
			return err
		}
		return body(ctx, branch, args)
	})
}

func addStrategyFlags(cmd *cobra.Command, options *spec.MergeOptions) {
	addChoiceFlag(cmd, &options.Granularity, "granularity", []string{spec.GranularityTable, spec.GranularityPartition},
		"the unit in which the two sides can clash (default: table)")
	addChoiceFlag(cmd, &options.OnConflict, "on-conflict", []string{spec.OnConflictFail, spec.OnConflictUnionAppends},
		"what to do where both sides only appended (default: union-appends)")
}
