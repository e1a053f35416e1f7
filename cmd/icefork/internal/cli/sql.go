package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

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
    [ON CONFLICT (table | partition) FAIL | UNION ALL WHEN APPEND_ONLY]
    [DRY RUN];`,
		Example: `  icefork sql 'MERGE BRANCH etl INTO main DRY RUN'
  icefork sql < publish.sql`,
		Args: term.Args(0, 1),
	}
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) (err error) {
		statement := term.OptionalArg(args, 0)
		if statement == "" || statement == "-" {
			if statement, err = readAll(ctx, cmd.InOrStdin()); err != nil {
				return fmt.Errorf("cannot read the statement: %w", err)
			}
		}
		if strings.TrimSpace(statement) == "" {
			return term.UsageErrorf("give a statement as the argument or on standard input")
		}
		outcome, err := a.Client.RunStatement(ctx, statement)
		if err != nil {
			return err
		}
		return a.AnswerOutcome(term.Action{Verb: "apply", Done: "Applied", Object: "the statement"}, outcome)
	})
	return cmd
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
