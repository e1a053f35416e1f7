package main

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newVerifyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check hashes, trees, and that every needed file exists",
		Long:  "Check hashes, trees, and that every needed file exists. If there is a problem, the exit status is 1.",
		Args:  arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			result, err := a.client.Verify(ctx)
			if err != nil {
				return err
			}
			return a.answerOrFail(result, result.ProblemCount > 0, func() { printVerification(a.out, result) })
		}),
	}
}

func printVerification(out *printer, v spec.Verification) {
	for _, problem := range v.Problems {
		out.line("%s", problem.Message)
		rows := [][]string{{"refs:", "none, only past commits"}}
		if len(problem.Refs) > 0 {
			rows[0][1] = someOf(problem.Refs, len(problem.Refs))
		}
		var tables []string
		for _, table := range problem.Tables {
			tables = append(tables, dottedName(table))
		}
		if len(tables) > 0 {
			rows = append(rows, []string{"tables:", someOf(tables, len(tables))})
		}
		out.table("  ", rows)
		out.blank()
	}
	found := count(v.ProblemCount, "problem")
	if v.ProblemCount == 0 {
		found = "no problems"
	} else if v.ProblemCount > len(v.Problems) {
		found += ", of which " + humanize.Comma(int64(len(v.Problems))) + " are shown"
	}
	out.line("Checked %s, %s and %s: %s.",
		count(v.Commits, "commit"), count(v.TreeNodes, "tree node"), count(v.Files, "file"), found)
}
