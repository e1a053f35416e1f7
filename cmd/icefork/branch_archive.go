package main

import (
	"context"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newBranchArchiveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "archive NAME",
		Short:             "Make a branch read-only and hide it; after a grace period it stops keeping its files",
		ValidArgsFunction: firstArguments(1, a.completeBranches),
	}
	a.updateBranch(cmd, &spec.UpdateBranchRequest{State: new(spec.StateArchived)}, func(b spec.Branch) {
		a.out.line("Archived branch %s. It keeps its files until %s. To undo:", b.Name, formatOptionalDate(b.ReleaseAt))
		a.out.line("  icefork branch restore %s", asArgument(b.Name))
	})
	return cmd
}

func newBranchRestoreCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore NAME", Short: "Bring an archived branch back",
		ValidArgsFunction: firstArguments(1, a.completeArchivedBranches),
	}
	a.updateBranch(cmd, &spec.UpdateBranchRequest{State: new(spec.StateActive)}, func(b spec.Branch) {
		a.out.line("Restored branch %s at %s.", b.Name, shortHash(b.Hash))
	})
	return cmd
}

func newBranchKeepCommand(a *app) *cobra.Command {
	var request spec.UpdateBranchRequest
	cmd := &cobra.Command{
		Use: "keep NAME", Short: "Never archive a branch for being idle",
		ValidArgsFunction: firstArguments(1, a.completeBranches),
	}
	off := cmd.Flags().Bool("off", false, "let the branch be archived again")
	cmd.PreRun = func(*cobra.Command, []string) { request.Keep = new(!*off) }
	a.updateBranch(cmd, &request, func(b spec.Branch) {
		if b.Keep {
			a.out.line("Branch %s is now kept.", b.Name)
		} else {
			a.out.line("Branch %s is no longer kept.", b.Name)
		}
		if b.State == spec.StateArchived {
			a.notes.line("warning: it stays archived until: icefork branch restore %s", asArgument(b.Name))
		} else if b.ArchiveAt != nil {
			a.out.line("Unless it is written to, it is archived on %s.", formatDate(*b.ArchiveAt))
		}
	})
	return cmd
}

// updateBranch makes cmd a command that sends request for the branch which its one argument names.
func (a *app) updateBranch(cmd *cobra.Command, request *spec.UpdateBranchRequest, forPeople func(spec.Branch)) {
	cmd.Args = arguments(1, 1)
	addExpectedHashFlag(cmd, &request.ExpectedHash)
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		branch, err := a.client.UpdateBranch(ctx, args[0], *request)
		if err != nil {
			return err
		}
		return a.answer(branch, func() { forPeople(branch) })
	})
}

// asArgument keeps a name that starts with a dash from being read as a flag.
func asArgument(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + name
	}
	return name
}

// archiveCell is a branch's ARCHIVE column.
func archiveCell(b spec.Branch) string {
	switch {
	case b.ArchivedAt != nil:
		return "archived " + humanize.Time(*b.ArchivedAt)
	case b.ArchiveAt != nil:
		return timeLeft(*b.ArchiveAt)
	case b.Keep:
		return "kept"
	}
	return "-"
}

// timeLeft rounds to the nearest unit, where humanize would call a fresh 7 days 6.
func timeLeft(until time.Time) string {
	const day = 24 * time.Hour
	switch left := time.Until(until); {
	case left >= 2*day:
		return "in " + count(int64(left.Round(day)/day), "day")
	case left >= 2*time.Hour:
		return "in " + count(int64(left.Round(time.Hour)/time.Hour), "hour")
	case left >= time.Minute:
		return "in " + count(int64(left.Round(time.Minute)/time.Minute), "minute")
	}
	return "due"
}

// archiveFacts are the last rows of "branch show".
func archiveFacts(b spec.Branch) [][]string {
	switch {
	case b.State == spec.StateArchived:
		return [][]string{
			{"Archived:", formatOptionalDate(b.ArchivedAt)}, {"Keeps files until:", formatOptionalDate(b.ReleaseAt)},
		}
	case b.ArchiveAt != nil:
		rows := [][]string{{"Archive:", formatDate(*b.ArchiveAt) + ", unless it is written to"}}
		if b.RemindedAt != nil {
			rows = append(rows, []string{"Reminded:", formatDate(*b.RemindedAt)})
		}
		return rows
	case b.Name == mainBranch:
		return [][]string{{"Archive:", "never"}}
	case b.Keep:
		return [][]string{{"Archive:", "not while it is kept"}}
	case b.Protected:
		return [][]string{{"Archive:", "not while it has rules"}}
	}
	return [][]string{{"Archive:", "not while a run is open on it"}}
}

func (a *app) printReminders(branches []spec.Branch) {
	var rows [][]string
	stop := "NAME"
	for _, b := range branches {
		if b.RemindedAt != nil && b.ArchiveAt != nil {
			rows, stop = append(rows, []string{b.Name, b.Owner, formatDate(*b.ArchiveAt)}), asArgument(b.Name)
		}
	}
	if len(rows) == 0 {
		return
	}
	if len(rows) > 1 {
		stop = "NAME"
	}
	a.out.blank()
	a.out.line("Idle, and about to be archived:")
	a.out.table("  ", rows)
	a.out.line("To stop that, write to the branch, or run: icefork branch keep %s", stop)
}
