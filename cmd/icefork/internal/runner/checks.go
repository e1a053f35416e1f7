package runner

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/shell"
)

const checkHelp = `
A failure stops merges until the check passes on the same commit or a later one. For a
required check, a pass counts only until the next write. Give the --status, or a
command. The command reads the commit through the settings of "icefork run", and the
check passes if it exits with status 0. The exit status is then the command's.`

// NewChecksCommand returns "icefork checks".
func NewChecksCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{Use: "checks", Short: "List and report the checks of a commit"}
	cmd.AddCommand(newChecksListCommand(a), newChecksReportCommand(a))
	return cmd
}

func newChecksListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:               "list [REF]",
		Short:             "List the checks of a ref's commit, by default the active branch's",
		Args:              term.Args(0, 1),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteRefs),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			ref, err := a.ResolveRef(ctx, term.OptionalArg(args, 0))
			if err != nil {
				return err
			}
			checks, err := a.Client.Checks(ctx, ref)
			if err != nil {
				return err
			}
			return a.Answer(checks, func() { printChecks(a, checks) })
		}),
	}
}

func printChecks(a *command.App, list spec.CheckList) {
	if len(list.Checks) == 0 {
		a.Out.Line("No checks on %s.", term.ShortHash(list.Hash))
		return
	}
	rows := [][]string{{"CHECK", "STATUS", "BY", "REPORTED", "DETAILS"}}
	for _, check := range list.Checks {
		details := strings.Split(strings.TrimSpace(strings.ReplaceAll(check.Details, "\r\n", "\n")), "\n")
		rows = append(rows, []string{check.Name, check.Status, check.ReportedBy, humanize.Time(check.ReportedAt), details[0]})
		for _, line := range details[1:] {
			rows = append(rows, []string{"", "", "", "", line})
		}
	}
	a.Out.Table("", rows)
}

func newChecksReportCommand(a *command.App) *cobra.Command {
	var typed string
	cmd := &cobra.Command{
		Use:   "report NAME [-- COMMAND...]",
		Short: "Report a check on a ref's commit",
		Long:  "Report a check on a ref's commit.\n" + checkHelp,
		Example: `  icefork checks report review --ref etl --status passed
  icefork checks report totals --ref etl -- python check_totals.py`,
		Args: argumentsBeforeDash(1, 1),
	}
	check := newCheckArgs(cmd)
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) error {
		if _, err := check.takeArguments(args); err != nil {
			return err
		}
		ref, err := a.ResolveRef(ctx, typed)
		if err != nil {
			return err
		}
		commit, err := a.Client.Commit(ctx, ref)
		if err != nil {
			return err
		}
		return reportCheck(ctx, a, check, ref, commit.Hash, nil)
	})
	command.AddRefFlag(cmd, &typed, "ref", "REF", a.CompleteRefs,
		"the commit that was checked (default: the active branch)")
	return cmd
}

func newRunsCheckCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [ID] NAME [-- COMMAND...]",
		Short: "Report a check on the head of a run's branch",
		Long:  "Report a check on the head of a run's branch.\n" + checkHelp,
		Example: `  icefork runs check totals --status failed --details '3 negative totals'
  icefork runs check totals -- python check_totals.py`,
		Args:              argumentsBeforeDash(1, 2),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteRuns),
	}
	check := newCheckArgs(cmd)
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) error {
		args, err := check.takeArguments(args)
		if err != nil {
			return err
		}
		id, err := runID(term.OptionalArg(args, 0))
		if err != nil {
			return err
		}
		run, err := a.Client.HeartbeatRun(ctx, id, spec.RenewRunRequest{})
		if err != nil {
			return err
		}
		lease := HoldLease(ctx, a, run)
		defer lease.Release()
		return reportCheck(ctx, a, check, run.Branch, run.Hash, lease)
	})
	return cmd
}

// checkArgs is a check as typed: with its status, or with a command whose exit status decides it.
type checkArgs struct {
	spec.CheckRequest
	child *child
}

func newCheckArgs(cmd *cobra.Command) *checkArgs {
	v := &checkArgs{child: newChild(cmd)}
	term.AddChoiceFlag(cmd, &v.Status, "status", []string{spec.CheckPassed, spec.CheckFailed},
		"the result, if no command decides it")
	cmd.Flags().StringVar(&v.Details, "details", "", "what was found")
	return v
}

// takeArguments takes "NAME [-- COMMAND...]" off the end of args, and returns the rest.
func (v *checkArgs) takeArguments(args []string) ([]string, error) {
	args, v.child.argv = splitAtDash(v.child.parent, args)
	if (v.Status == "") == (len(v.child.argv) == 0) {
		return nil, term.UsageErrorf("give either --status, or a command after --")
	}
	last := len(args) - 1
	v.Name = input.Unquote(args[last])
	return args[:last], nil
}

// reportCheck reports on hash, the head of ref when the check began, so that a later write does not count as checked.
func reportCheck(ctx context.Context, a *command.App, check *checkArgs, ref, hash string, lease *Lease) error {
	var end childResult
	pinned := "@" + hash
	if check.Status == "" {
		check.Status = spec.CheckPassed
		end = runChild(ctx, a, check.child, pinned, lease)
		if end.status != 0 {
			check.Status = spec.CheckFailed
			check.Details = strings.TrimSpace(check.Details + "\n" + end.reason)
		}
		if check.Details == "" {
			check.Details = shell.Join(knownSecrets().HideInCommand(check.child.argv)...)
		}
	}
	// Report even after an interrupt: the check has failed, which must block a strict run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), command.CallTimeout)
	defer cancel()
	if lease != nil {
		// Until its first write a run shares its commit with others, so the report names the run's branch too.
		pinned = ref + pinned
	}
	checks, err := a.Client.ReportCheck(ctx, pinned, check.CheckRequest)
	if err != nil {
		return err
	}
	if now, err := a.Client.Commit(ctx, ref); err == nil && now.Hash != hash {
		a.Notes.Line("warning: %s has moved on to %s, which this check has not seen", ref, term.ShortHash(now.Hash))
	}
	err = a.Answer(checks, func() {
		if end.status == 0 {
			a.Out.Line("Check %s %s on %s.", check.Name, check.Status, term.ShortHash(hash))
		} else {
			a.Out.Line("Check %s %s on %s: %s", check.Name, check.Status, term.ShortHash(hash), end.reason)
		}
	})
	if err != nil || end.status == 0 {
		return err
	}
	return term.WithStatus(end.status, term.ErrReported)
}
