package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/branching/statement"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

// NewSQLCommand returns "icefork sql".
func NewSQLCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [STATEMENT]",
		Short: "Run a MERGE BRANCH statement",
		Long: `Run one statement, given as the argument or on standard input:

  MERGE BRANCH source INTO target
    [ON CONFLICT [(table | partition | row)] [FAIL | UNION ALL WHEN APPEND_ONLY]]
    [ALLOW FAILED CHECKS] [OVERRIDE RULES REASON 'text']
    [DRY RUN];

A granularity without an action means union-appends, and UNION ALL is the unchecked
union-all. What the statement leaves out comes from the table or the branch's rules.`,
		Example: `  icefork sql 'MERGE BRANCH etl INTO main DRY RUN'
  icefork sql < publish.sql`,
		Args: term.Args(0, 1),
	}
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) (err error) {
		text := term.OptionalArg(args, 0)
		if text == "" || text == "-" {
			if text, err = readAll(ctx, cmd.InOrStdin()); err != nil {
				return fmt.Errorf("cannot read the statement: %w", err)
			}
		}
		if strings.TrimSpace(text) == "" {
			return term.UsageErrorf("give a statement as the argument or on standard input")
		}
		outcome, err := a.Client.RunStatement(ctx, text)
		if err != nil {
			return term.AsAttempt(mergeCommandOf(cmd, text), err)
		}
		return a.AnswerOutcome(term.Action{Verb: "apply", Done: "Applied", Object: "the statement"}, outcome)
	})
	return cmd
}

// mergeCommandOf spells a statement as "icefork merge", which has the flags that settle conflicts.
func mergeCommandOf(cmd *cobra.Command, text string) term.Attempt {
	parsed, _ := statement.Parse(text) // only a valid statement can meet a conflict
	attempt := term.AttemptOf(cmd)
	attempt.Start, attempt.Args = "icefork merge", []string{parsed.Request.Source}
	for _, flag := range []term.Flag{
		{Name: "into", Value: parsed.Target},
		{Name: "granularity", Value: parsed.Request.Granularity},
		{Name: "on-conflict", Value: parsed.Request.OnConflict},
		{Name: "reason", Value: parsed.Request.Reason},
	} {
		if flag.Value != "" {
			attempt.Flags = append(attempt.Flags, flag)
		}
	}
	if parsed.Request.OverrideRules {
		attempt.Flags = append(attempt.Flags, term.Flag{Name: "override-rules"})
	}
	if parsed.Request.AllowFailedChecks {
		attempt.Flags = append(attempt.Flags, term.Flag{Name: "allow-failed-checks"})
	}
	if parsed.Request.DryRun {
		attempt.Flags = append(attempt.Flags, term.Flag{Name: "dry-run"})
	}
	return attempt
}

// readAll gives up when ctx ends, so that Ctrl-C works while a terminal is being read.
func readAll(ctx context.Context, input io.Reader) (string, error) {
	var text strings.Builder
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(&text, input)
		done <- err
	}()
	select {
	case err := <-done:
		return text.String(), err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
