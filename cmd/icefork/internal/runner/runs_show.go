package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
)

func newRunsListCommand(a *command.App) *cobra.Command {
	var (
		filter spec.RunFilter
		limit  int
	)
	cmd := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: term.Args(0, 0)}
	cmd.RunE = a.WithServer(func(ctx context.Context, _ []string) error {
		runs, err := term.Collect(term.AtMost(limit, a.Client.Runs(ctx, filter)))
		if err != nil {
			return err
		}
		return a.Answer(spec.RunList{Runs: runs}, func() {
			rows := [][]string{{"RUN", "STATE", "TARGET", "JOB", "USER", "OPENED", "ERROR"}}
			for _, run := range runs {
				summary, _, _ := strings.Cut(run.Error, "\n")
				rows = append(rows, []string{
					run.ID, run.State, run.Target, cmp.Or(run.JobID, "-"), run.User, humanize.Time(run.OpenedAt), summary,
				})
			}
			a.Out.Table("", rows)
		})
	})
	states := []string{spec.RunOpen, spec.RunCommitted, spec.RunFailed}
	term.AddChoiceFlag(cmd, &filter.State, "state", states, "only those in this state")
	command.AddRefFlag(cmd, &filter.Target, "on", "BRANCH", a.CompleteBranches, "only those with this target")
	cmd.Flags().Var(term.NonBlank(&filter.JobID, "ID"), "job-id", "only those of this job")
	cmd.Flags().Var(term.NonBlank(&filter.ProjectID, "ID"), "project-id", "only those of this project")
	cmd.Flags().VarP((*term.CountFlag)(&limit), "max-count", "n", "show at most this many runs")
	return cmd
}

func newRunsShowCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{Use: "show [ID]", Short: "Show a run: what it wrote, what went wrong, and how to go on"}
	withRunID(a, cmd, func(ctx context.Context, id string) error {
		run, err := a.Client.Run(ctx, id)
		if err != nil {
			return err
		}
		var checks spec.CheckList
		if hasBranch(run) && !a.JSON {
			if checks, err = a.Client.Checks(ctx, "@"+run.Hash); err != nil {
				return err
			}
		}
		return a.Answer(run, func() {
			a.Out.Table("", runFacts(run))
			a.Out.Blank()
			if len(checks.Checks) > 0 {
				printChecks(a, checks)
				a.Out.Blank()
			}
			switch run.State {
			case spec.RunFailed:
				printFailedRun(a.Out, cmd, run)
			case spec.RunCommitted:
				printCommittedRun(a, run)
			default:
				a.Out.Table("", queryHints(run))
			}
		})
	})
	return cmd
}

func hasBranch(run spec.Run) bool { return run.State != spec.RunCommitted && !run.BranchDeleted }

// runFacts leaves out what a run does not have.
func runFacts(run spec.Run) [][]string {
	branch, status := run.Branch, ""
	if !hasBranch(run) {
		branch += " (deleted)"
	}
	if run.ExitStatus != nil {
		status = strconv.Itoa(*run.ExitStatus)
	}
	return slices.DeleteFunc([][]string{
		{"Run:", run.ID}, {"State:", run.State}, {"Target:", run.Target}, {"Branch:", branch}, {"Commit:", run.Hash},
		{"Job:", run.JobID}, {"Project:", run.ProjectID}, {"User:", run.User}, {"Strict:", strconv.FormatBool(run.Strict)},
		{"Command:", commandLine(run.Command)}, {"Exit status:", status},
		{"Opened:", term.FormatDate(run.OpenedAt)}, {"Expires:", term.FormatOptionalDate(run.ExpiresAt)},
		{"Ended:", term.FormatOptionalDate(run.EndedAt)},
	}, func(row []string) bool { return row[1] == "" })
}

func printCommittedRun(a *command.App, run spec.Run) {
	if run.Outcome == nil {
		a.Out.Line("Committed run %s to %s as %s.", run.ID, run.Target, term.ShortHash(run.Hash))
		return
	}
	action := term.Action{Verb: "commit", Done: "Committed", Object: fmt.Sprintf("run %s to %s", run.ID, run.Target)}
	a.PrintOutcome(action, *run.Outcome)
}

// printFailedRun says why a run failed, where its writes are, and how to go on.
func printFailedRun(p *term.Printer, cmd *cobra.Command, run spec.Run) {
	p.Text("", fmt.Sprintf("Run %s failed: %s", run.ID, term.Headline(run.Error, run.Violations)))
	p.Blank()
	term.PrintConflicts(p, run.Conflicts)
	if len(run.Violations) > 0 {
		p.Table("  ", term.ViolationRows(run.Violations))
		p.Blank()
	}
	term.PrintViolatingRows(p, run.Violations)
	if run.BranchDeleted {
		p.Line("Nothing was changed on %s. The run's branch, %s, has been deleted.", run.Target, run.Branch)
		return
	}
	p.Line("Nothing was changed on %s. What the run wrote is kept on the branch %s.", run.Target, run.Branch)

	hints := queryHints(run)
	commit := term.AttemptOf(cmd).Keeping("granularity", "on-conflict", "key", "take", "take-rows", "message", "property")
	commit.Start = fmt.Sprintf("icefork runs resume %s && icefork runs commit %[1]s", run.ID)
	if len(run.Conflicts) > 0 {
		hints = append(hints, commit.WaysOn(run.Conflicts)...)
		hints = append(hints, []string{"Keep its side:", commit.With(commit.Takes(run.Conflicts)...)})
	} else if len(run.Violations) == 0 && run.ExitStatus != nil && *run.ExitStatus == 0 {
		hints = append(hints, []string{"Commit it as it is:", commit.With()})
	}
	if len(run.Command) > 0 {
		prefix := []string{"icefork", "run", "--resume", run.ID}
		resume := commandLine(slices.Concat(prefix, catalogFlags(cmd), []string{"--"}, run.Command))
		if cmd.Flags().Lookup("catalog") == nil { // a run does not record it
			resume += "   # with its --catalog, if it had one"
		}
		hints = append(hints, []string{"Resume on top of it:", resume})
	} else {
		hints = append(hints, []string{"Resume on top of it:", "icefork runs resume " + run.ID})
	}
	p.Table("  ", append(hints, []string{"Discard it:", "icefork branch delete " + engines.ShellQuote(run.Branch)}))
}

func queryHints(run spec.Run) [][]string {
	return [][]string{
		{"Review it:", "icefork diff " + engines.ShellQuote(run.Target+"..."+run.Branch)},
		{"Query it:", "icefork connect pyiceberg " + engines.ShellQuote(run.Branch)},
	}
}
