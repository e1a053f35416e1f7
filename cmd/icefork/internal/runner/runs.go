package runner

import (
	"cmp"
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// runVariable names the run for a command that is given no id.
const runVariable = "ICEFORK_RUN_ID"

// NewRunsCommand returns "icefork runs".
func NewRunsCommand(a *command.App) *cobra.Command {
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
	id := cmp.Or(typed, term.Getenv(runVariable))
	if id == "" {
		return "", term.UsageErrorf("name the run by its id, or set %s", runVariable)
	}
	return id, nil
}

// withRunID makes cmd a command whose one optional argument is a run's id.
func withRunID(a *command.App, cmd *cobra.Command, body func(ctx context.Context, id string) error) {
	cmd.Args = term.Args(0, 1)
	cmd.ValidArgsFunction = command.CompleteFirst(1, a.CompleteRuns)
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) error {
		id, err := runID(term.OptionalArg(args, 0))
		if err != nil {
			return err
		}
		return body(ctx, id)
	})
}

func addOpenRunFlags(a *command.App, cmd *cobra.Command, request *spec.OpenRunRequest, defaultLease string) {
	command.AddRefFlag(cmd, &request.Target, "on", "BRANCH", a.CompleteBranches,
		"the branch on which the run lands (default: the active branch)")
	cmd.Flags().Var(term.NonBlank(&request.JobID, "ID"), "job-id",
		"the scheduler's name for this work, kept in the commit's properties")
	cmd.Flags().Var(term.NonBlank(&request.ProjectID, "ID"), "project-id",
		"the job's project, kept in the commit's properties")
	request.Strict = cmd.Flags().Bool("strict", true,
		"a failed check blocks the commit; with --strict=false it is a warning")
	addLeaseFlag(cmd, &request.LeaseSeconds, defaultLease)
}

func newRunsOpenCommand(a *command.App) *cobra.Command {
	var request spec.OpenRunRequest
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open a run, and print its id",
		Long: "Open a run, and print its id. If the job has an open run on that branch, this renews its lease and " +
			"prints its id.",
		Args: term.Args(0, 0),
		RunE: a.WithServer(func(ctx context.Context, _ []string) (err error) {
			if request.Target, err = a.BranchOrActive(ctx, request.Target); err != nil {
				return err
			}
			if isInside(term.Getenv(runVariable)) {
				outer, err := enclosingRun(ctx, a, request.Target)
				if err != nil {
					return err
				}
				if outer != nil {
					a.Notes.Line("Joining the enclosing run.")
					return a.Answer(outer, func() { a.Out.Line("%s", outer.ID) })
				}
			}
			request.Host, _ = os.Hostname() // a run can do without
			run, created, err := a.Client.OpenRun(ctx, request)
			if err != nil {
				return err
			}
			return a.Answer(run, func() {
				if !created {
					a.Notes.Line("The job %s already has this run open.", run.JobID)
				}
				a.Out.Line("%s", run.ID)
			})
		}),
	}
	addOpenRunFlags(a, cmd, &request, "1h")
	return cmd
}

func newRunsFailCommand(a *command.App) *cobra.Command {
	var request spec.FailRunRequest
	cmd := &cobra.Command{Use: "fail [ID]", Short: "End a run without committing it, and keep its branch"}
	withRunID(a, cmd, func(ctx context.Context, id string) error {
		request.Error = knownSecrets().Hide(request.Error)
		run, err := a.Client.FailRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.Answer(run, func() { printFailedRun(a, a.Out, run, nextSteps{}) })
	})
	cmd.Flags().StringVar(&request.Error, "error", "", "what went wrong")
	cmd.Flags().Var(term.NewFlag("N", func(text string) error {
		status, err := strconv.Atoi(text)
		request.ExitStatus = &status
		return err
	}), "exit-status", "the exit status of the step that failed")
	return cmd
}

func newRunsResumeCommand(a *command.App) *cobra.Command {
	var request spec.RenewRunRequest
	cmd := &cobra.Command{Use: "resume [ID]", Short: "Open a failed run again, on the branch that it kept"}
	withRunID(a, cmd, func(ctx context.Context, id string) error {
		run, err := a.Client.ResumeRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.Answer(run, func() {
			a.Out.Line("Resumed run %s on the branch %s, until %s.", run.ID, run.Branch, term.FormatOptionalDate(run.ExpiresAt))
		})
	})
	addLeaseFlag(cmd, &request.LeaseSeconds, "as before")
	return cmd
}

func newRunsHeartbeatCommand(a *command.App) *cobra.Command {
	var request spec.RenewRunRequest
	cmd := &cobra.Command{Use: "heartbeat [ID]", Short: "Renew the lease of an open run"}
	withRunID(a, cmd, func(ctx context.Context, id string) error {
		run, err := a.Client.HeartbeatRun(ctx, id, request)
		if err != nil {
			return err
		}
		return a.Answer(run, func() {
			a.Out.Line("Run %s is open until %s.", run.ID, term.FormatOptionalDate(run.ExpiresAt))
		})
	})
	addLeaseFlag(cmd, &request.LeaseSeconds, "as before")
	return cmd
}
