package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
)

func newRunsListCommand(a *app) *cobra.Command {
	var (
		filter spec.RunFilter
		limit  int
	)
	cmd := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: arguments(0, 0)}
	cmd.RunE = a.withServer(func(ctx context.Context, _ []string) error {
		runs, err := collect(atMost(limit, a.client.Runs(ctx, filter)))
		if err != nil {
			return err
		}
		return a.answer(spec.RunList{Runs: runs}, func() {
			rows := [][]string{{"RUN", "STATE", "TARGET", "JOB", "USER", "OPENED", "ERROR"}}
			for _, run := range runs {
				summary, _, _ := strings.Cut(run.Error, "\n")
				rows = append(rows, []string{
					run.ID, run.State, run.Target, cmp.Or(run.JobID, "-"), run.User, humanize.Time(run.OpenedAt), summary,
				})
			}
			a.out.table("", rows)
		})
	})
	addChoiceFlag(cmd, &filter.State, "state", []string{
		spec.RunOpen, spec.RunCommitted, spec.RunFailed,
	}, "only those in this state")
	addRefFlag(cmd, &filter.Target, "on", "BRANCH", a.completeBranches, "only those with this target")
	cmd.Flags().Var(nonBlank(&filter.JobID, "ID"), "job-id", "only those of this job")
	cmd.Flags().Var(nonBlank(&filter.ProjectID, "ID"), "project-id", "only those of this project")
	cmd.Flags().VarP((*countFlag)(&limit), "max-count", "n", "show at most this many runs")
	return cmd
}

// completeRuns offers the latest runs only, since a lake has no end of them.
func (a *app) completeRuns(
	cmd *cobra.Command, _ []string, typed string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	const latest = 100
	return completeNames(a, cmd, typed, func(ctx context.Context) iter.Seq2[spec.Run, error] {
		return atMost(latest, a.client.Runs(ctx, spec.RunFilter{}))
	}, func(run spec.Run) string { return run.ID })
}

func newRunsShowCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "show [ID]", Short: "Show a run: what it wrote, what went wrong, and how to go on"}
	a.withRunID(cmd, func(ctx context.Context, id string) error {
		run, err := a.client.Run(ctx, id)
		if err != nil {
			return err
		}
		var checks spec.CheckList
		if hasBranch(run) && !a.json {
			if checks, err = a.client.Checks(ctx, "@"+run.Hash); err != nil {
				return err
			}
		}
		return a.answer(run, func() {
			a.out.table("", runFacts(run))
			a.out.blank()
			if len(checks.Checks) > 0 {
				a.printChecks(checks)
				a.out.blank()
			}
			switch run.State {
			case spec.RunFailed:
				printFailedRun(a.out, cmd, run)
			case spec.RunCommitted:
				a.printCommittedRun(run)
			default:
				a.out.table("", queryHints(run))
			}
		})
	})
	return cmd
}

func hasBranch(run spec.Run) bool { return run.State != spec.RunCommitted && !run.BranchDeleted }

func formatOptionalDate(t *time.Time) string {
	if t == nil {
		return ""
	}
	return formatDate(*t)
}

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
		{"Opened:", formatDate(run.OpenedAt)}, {"Expires:", formatOptionalDate(run.ExpiresAt)},
		{"Ended:", formatOptionalDate(run.EndedAt)},
	}, func(row []string) bool { return row[1] == "" })
}

func (a *app) printCommittedRun(run spec.Run) {
	if run.Outcome == nil {
		a.out.line("Committed run %s to %s as %s.", run.ID, run.Target, shortHash(run.Hash))
		return
	}
	a.describeOutcome(action{"commit", "Committed", fmt.Sprintf("run %s to %s", run.ID, run.Target)}, *run.Outcome)
}

// printFailedRun says why a run failed, where its writes are, and how to go on.
func printFailedRun(p *printer, cmd *cobra.Command, run spec.Run) {
	p.text("", fmt.Sprintf("Run %s failed: %s", run.ID, headline(run.Error, run.Violations)))
	p.blank()
	refusals := append(conflictRows(run.Conflicts), violationRows(run.Violations)...)
	if len(refusals) > 0 {
		p.table("  ", refusals)
		p.blank()
	}
	if run.BranchDeleted {
		p.line("Nothing was changed on %s. The run's branch, %s, has been deleted.", run.Target, run.Branch)
		return
	}
	p.line("Nothing was changed on %s. What the run wrote is kept on the branch %s.", run.Target, run.Branch)

	hints := queryHints(run)
	commit := fmt.Sprintf("icefork runs resume %s && icefork runs commit %[1]s", run.ID)
	if len(run.Conflicts) > 0 {
		hints = append(hints, []string{"Keep its side:", commit + " --take " + suggestTake(cmd, run.Conflicts[0])})
	} else if len(refusals) == 0 && run.ExitStatus != nil && *run.ExitStatus == 0 {
		hints = append(hints, []string{"Commit it as it is:", commit})
	}
	if len(run.Command) > 0 {
		resume := commandLine(slices.Concat([]string{"icefork", "run", "--resume", run.ID}, catalogFlags(cmd), []string{"--"},
			run.Command))
		if cmd.Flags().Lookup("catalog") == nil { // a run does not record it
			resume += "   # with its --catalog, if it had one"
		}
		hints = append(hints, []string{"Resume on top of it:", resume})
	} else {
		hints = append(hints, []string{"Resume on top of it:", "icefork runs resume " + run.ID})
	}
	p.table("  ", append(hints, []string{"Discard it:", "icefork branch delete " + engines.ShellQuote(run.Branch)}))
}

func queryHints(run spec.Run) [][]string {
	return [][]string{
		{"Review it:", "icefork diff " + engines.ShellQuote(run.Target+"..."+run.Branch)},
		{"Query it:", "icefork connect pyiceberg " + engines.ShellQuote(run.Branch)},
	}
}
