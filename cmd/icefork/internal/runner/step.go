package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/shell"
)

// step is the state of "icefork runs exec", which runs one command in an open run and reports it as a check.
type step struct {
	*command.App
	child *child
	name  string
}

func newRunsExecCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [ID] -- COMMAND...",
		Short: "Run one step on an open run's branch",
		Long: `Run one step on an open run's branch, with the settings and heartbeats of "icefork run".
The exit status is the command's. Whatever it is, the run stays open.

The step is a check, which counts as failed until the command has exited with status 0.
So a failed step blocks the commit of a strict run, until a step of the same name passes.`,
		Example:           "  icefork runs exec --name load -- python load.py",
		Args:              argumentsBeforeDash(0, 1),
		ValidArgsFunction: command.CompleteFirst(1, a.CompleteRuns),
	}
	s := &step{App: a, child: newChild(cmd)}
	cmd.Flags().Var(term.NonBlank(&s.name, "NAME"), "name", "the name of the step's check (default: its command line)")
	cmd.RunE = a.WithServer(s.run)
	return cmd
}

func (s *step) run(ctx context.Context, args []string) error {
	args, s.child.argv = splitAtDash(s.child.parent, args)
	if len(s.child.argv) == 0 {
		return term.UsageErrorf("give the command after --")
	}
	id, err := runID(term.OptionalArg(args, 0))
	if err != nil {
		return err
	}
	run, err := s.Client.HeartbeatRun(ctx, id, spec.RenewRunRequest{})
	if err != nil {
		return err
	}
	lease := HoldLease(ctx, s.App, run)
	defer lease.Release()

	host, _ := os.Hostname() // a step can do without
	// The check fails first, since a step that is killed reports nothing.
	if s.name = input.Unquote(s.name); s.name == "" {
		s.name = nameOfCommand(s.child.argv)
	}
	if err := s.report(ctx, run, spec.CheckFailed, "it started on "+host+", and has not finished"); err != nil {
		return err
	}
	end := runChild(ctx, s.App, s.child, run.Branch, lease)

	ctx = context.WithoutCancel(ctx)
	renewal := spec.RenewRunRequest{Command: knownSecrets().HideInCommand(s.child.argv), Host: host}
	if end.status != 0 {
		renewal.Stderr = s.child.stderr.text(false)
		if _, err := s.finish(ctx, run, spec.CheckFailed, end.reason+" on "+host, renewal); err != nil {
			s.Notes.Text("", "warning: "+err.Error())
		}
		return end.asError()
	}
	if !slices.Equal(renewal.Command, run.Command) {
		renewal = spec.RenewRunRequest{} // the run goes on showing the step that failed last
	}
	if run, err = s.finish(ctx, run, spec.CheckPassed, "", renewal); err != nil {
		return err
	}
	return s.Answer(run, func() {})
}

// finish reports the step's result, and gives the next step a whole lease. It fails if the run has ended meanwhile.
func (s *step) finish(
	ctx context.Context, run spec.Run, status, details string, renewal spec.RenewRunRequest,
) (spec.Run, error) {
	if isInside(run.ID) {
		renewal = spec.RenewRunRequest{} // the run shows the enclosing command
	}
	return command.WithTimeout(ctx, func(ctx context.Context) (spec.Run, error) {
		if err := s.report(ctx, run, status, details); err != nil {
			return run, err
		}
		return s.Client.HeartbeatRun(ctx, run.ID, renewal)
	})
}

func (s *step) report(ctx context.Context, run spec.Run, status, details string) error {
	check := spec.CheckRequest{Name: s.name, Status: status, Details: details}
	_, err := s.Client.ReportCheck(ctx, run.Branch, check)
	if errors.Is(err, fault.Forbidden) {
		check.Name = spec.StepPrefix + check.Name
		_, err = s.Client.ReportCheck(ctx, run.Branch, check)
	}
	return err
}

// nameOfCommand returns a command line as the name of a check. One that loses a secret or its end gets a short digest,
// so that another command does not clear its failure.
func nameOfCommand(argv []string) string {
	const maxBytes = 200
	line := shell.Join(argv...)
	name := shell.Join(knownSecrets().HideInCommand(argv)...)
	name = strings.ToValidUTF8(name[:min(len(name), maxBytes)], "")
	if name == line {
		return name
	}
	digest := sha256.Sum256([]byte(line))
	return fmt.Sprintf("%s #%x", name, digest[:3])
}
