package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

// runVariable names the run for a command that is given no id.
const runVariable = "ICEFORK_RUN_ID"

func newRunsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List and show runs, or take one through separate processes",
		Long: "List and show runs, or take one through separate processes.\nA command that is given no ID takes it from $" +
			runVariable + ".",
		Example: `  export ICEFORK_RUN_ID=$(icefork runs open --on main --job-id nightly-42 --lease 2d)
  icefork runs exec -- python load.py
  icefork runs check totals -- python check_totals.py
  icefork runs commit`,
	}
	cmd.AddCommand(newRunsOpenCommand(a), newRunsExecCommand(a), newRunsCheckCommand(a), newRunsCommitCommand(a),
		newRunsFailCommand(a), newRunsResumeCommand(a), newRunsHeartbeatCommand(a), newRunsListCommand(a),
		newRunsShowCommand(a))
	return cmd
}

func runID(typed string) (string, error) {
	id := cmp.Or(typed, variable(runVariable))
	if id == "" {
		return "", usageErrorf("name the run by its id, or set %s", runVariable)
	}
	return id, nil
}

// withRunID makes cmd a command whose one optional argument is a run's id.
func (a *app) withRunID(cmd *cobra.Command, body func(ctx context.Context, id string) error) {
	cmd.Args = arguments(0, 1)
	cmd.ValidArgsFunction = firstArguments(1, a.completeRuns)
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		id, err := runID(optional(args, 0))
		if err != nil {
			return err
		}
		return body(ctx, id)
	})
}

func (a *app) addOpenRunFlags(cmd *cobra.Command, request *spec.OpenRunRequest, defaultLease string) {
	addRefFlag(cmd, &request.Target, "on", "BRANCH", a.completeBranches,
		"the branch on which the run lands (default: the active branch)")
	cmd.Flags().Var(nonBlank(&request.JobID, "ID"), "job-id",
		"the scheduler's name for this work, kept in the commit's properties")
	cmd.Flags().Var(nonBlank(&request.ProjectID, "ID"), "project-id", "the job's project, kept in the commit's properties")
	request.Strict = cmd.Flags().
		Bool("strict", true, "a failed check blocks the commit; with --strict=false it is a warning")
	addLeaseFlag(cmd, &request.LeaseSeconds, defaultLease)
}

func newRunsOpenCommand(a *app) *cobra.Command {
	var request spec.OpenRunRequest
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open a run, and print its id",
		Long: "Open a run, and print its id. If the job has an open run on that branch, this renews its lease and " +
			"prints its id.",
		Args: arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) (err error) {
			if request.Target, err = a.branchOrActive(ctx, request.Target); err != nil {
				return err
			}
			run, created, err := a.client.OpenRun(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(run, func() {
				if !created {
					a.notes.line("The job %s already has this run open.", run.JobID)
				}
				a.out.line("%s", run.ID)
			})
		}),
	}
	a.addOpenRunFlags(cmd, &request, "1h")
	return cmd
}

func newRunsExecCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [ID] -- COMMAND...",
		Short: "Run one step on an open run's branch",
		Long: `Run one step on an open run's branch, with the settings and heartbeats of "icefork run".
The exit status is the command's. Whatever it is, the run stays open.`,
		Args:              argumentsBeforeDash(0, 1),
		ValidArgsFunction: firstArguments(1, a.completeRuns),
	}
	step := newChild(cmd)
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		if args, step.argv = splitAtDash(cmd, args); len(step.argv) == 0 {
			return usageErrorf("give the command after --")
		}
		id, err := runID(optional(args, 0))
		if err != nil {
			return err
		}
		run, err := a.client.HeartbeatRun(ctx, id, spec.RenewRunRequest{})
		if err != nil {
			return err
		}
		held := a.holdLease(ctx, run)
		defer held.release()
		if end := a.runChild(ctx, step, run.Branch, held); end.status != 0 {
			return end.asError()
		}
		// The next step gets a whole lease, and this one fails if the run did meanwhile.
		if run, err = a.client.HeartbeatRun(ctx, id, spec.RenewRunRequest{}); err != nil {
			return err
		}
		return a.answer(run, func() {})
	})
	return cmd
}

func newRunsFailCommand(a *app) *cobra.Command {
	var request spec.FailRunRequest
	cmd := &cobra.Command{Use: "fail [ID]", Short: "End a run without committing it, and keep its branch"}
	a.withRunID(cmd, func(ctx context.Context, id string) error {
		run, err := a.client.FailRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.answer(run, func() { printFailedRun(a.out, cmd, run) })
	})
	cmd.Flags().StringVar(&request.Error, "error", "", "what went wrong")
	cmd.Flags().Var(checkedFlag{"N", func(text string) error {
		status, err := strconv.Atoi(text)
		request.ExitStatus = &status
		return err
	}}, "exit-status", "the exit status of the step that failed")
	return cmd
}

func newRunsResumeCommand(a *app) *cobra.Command {
	var request spec.RenewRunRequest
	cmd := &cobra.Command{Use: "resume [ID]", Short: "Open a failed run again, on the branch that it kept"}
	a.withRunID(cmd, func(ctx context.Context, id string) error {
		run, err := a.client.ResumeRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.answer(run, func() {
			a.out.line("Resumed run %s on the branch %s, until %s.", run.ID, run.Branch, formatOptionalDate(run.ExpiresAt))
		})
	})
	addLeaseFlag(cmd, &request.LeaseSeconds, "as before")
	return cmd
}

func newRunsHeartbeatCommand(a *app) *cobra.Command {
	var request spec.RenewRunRequest
	cmd := &cobra.Command{Use: "heartbeat [ID]", Short: "Renew the lease of an open run"}
	a.withRunID(cmd, func(ctx context.Context, id string) error {
		run, err := a.client.HeartbeatRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.answer(run, func() { a.out.line("Run %s is open until %s.", run.ID, formatOptionalDate(run.ExpiresAt)) })
	})
	addLeaseFlag(cmd, &request.LeaseSeconds, "as before")
	return cmd
}
