package cli

import (
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

const (
	defaultRowLimit = 20
	maxRowsPerPage  = 10_000
)

// rowOptions are the flags of the commands that print rows.
type rowOptions struct {
	filter, format string
	// limit is 0 for the default.
	limit term.CountFlag
}

func (o *rowOptions) addFlags(cmd *cobra.Command, limitUsage string) {
	cmd.Flags().Var(term.NonBlank(&o.filter, "CONDITION"), "filter", `only the rows that pass, as in "total > 100"`)
	cmd.Flags().Var(&o.limit, "limit", limitUsage)
	term.AddChoiceFlag(cmd, &o.format, "format", []string{term.FormatText, term.FormatMarkdown, term.FormatCSV},
		"how to print the rows (default: text)")
}

func (o *rowOptions) check(a *command.App) error {
	if a.JSON && o.format != "" {
		return term.UsageErrorf("give either --json or --format, not both")
	}
	return nil
}
