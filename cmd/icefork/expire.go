package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func newExpireCommand(a *app) *cobra.Command {
	var (
		request       spec.ExpireRequest
		branch, table string
		everywhere    bool
	)
	cmd := &cobra.Command{
		Use:   "expire-snapshots",
		Short: "Drop old snapshots from tables, so that GC can free their files",
		Long: `Drop old snapshots from tables, by each table's history.expire.* properties.
This is a housekeeping commit: it changes no row, passes the branch's rules, and deletes no file.`,
		Example: "  icefork expire-snapshots --all-branches --dry-run\n  icefork expire-snapshots --table crm.people " +
			"--older-than 0s",
		Args: arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) (err error) {
			if table != "" {
				request.Table = new(spec.Identifier)
				if *request.Table, err = a.parseTable(ctx, table); err != nil {
					return err
				}
			}
			if everywhere {
				return a.expireEverywhere(ctx, request)
			}
			if branch, err = a.branchOrActive(ctx, branch); err != nil {
				return err
			}
			expiry, err := a.client.ExpireSnapshots(ctx, branch, request)
			if err != nil {
				return err
			}
			return a.answerOrFail(expiry, passedOver(expiry), func() { a.printExpiry(branch, expiry) })
		}),
	}
	addRefFlag(cmd, &branch, "branch", "BRANCH", a.completeBranches, "the branch to change (default: the active branch)")
	cmd.Flags().BoolVar(&everywhere, "all-branches", false, "every branch but archived ones and those of open runs")
	cmd.Flags().Var(nonBlank(&table, "NAME"), "table", "only this table")
	addAgeFlag(cmd, &request.OlderThan, "older-than",
		"use this age, whatever the tables, their streams and later merges would keep")
	addCommitFlags(cmd, &request.CommitOptions)
	cmd.MarkFlagsMutuallyExclusive("all-branches", "branch")
	cmd.MarkFlagsMutuallyExclusive("all-branches", "expected-hash")
	return cmd
}

// branchExpiry is one branch's part of --all-branches: its expiry, or why it has none.
type branchExpiry struct {
	Branch string `json:"branch"`
	*spec.Expiry
	Error string `json:"error,omitempty"`
}

// expireEverywhere goes on past a branch that fails, and still tells of the commits that it made before.
func (a *app) expireEverywhere(ctx context.Context, request spec.ExpireRequest) error {
	branches, err := a.branchesToExpire(ctx)
	if err != nil {
		return err
	}
	results, failed := []branchExpiry{}, false
	var absent error
	for _, b := range branches {
		expiry, err := a.client.ExpireSnapshots(ctx, b.Name, request)
		switch {
		case errors.Is(err, fault.NoSuchTable), errors.Is(err, fault.NoSuchRef):
			absent = err
		case err != nil:
			results, failed = append(results, branchExpiry{Branch: b.Name, Error: err.Error()}), true
		default:
			results, failed = append(results, branchExpiry{Branch: b.Name, Expiry: &expiry}), failed || passedOver(expiry)
		}
		if err != nil && ctx.Err() != nil {
			break
		}
	}
	if len(results) == 0 {
		return absent
	}
	return a.answerOrFail(map[string]any{"branches": results}, failed, func() {
		for _, r := range results {
			if r.Expiry != nil {
				a.printExpiry(r.Branch, *r.Expiry)
			} else {
				a.notes.text("", "icefork: "+r.Branch+": "+r.Error)
			}
		}
	})
}

// branchesToExpire leaves out the branches of open runs, where a new commit would void the checks.
func (a *app) branchesToExpire(ctx context.Context) ([]spec.Branch, error) {
	branches, err := collect(a.client.Branches(ctx, spec.RefFilter{}))
	if err != nil {
		return nil, err
	}
	open, err := collect(a.client.Runs(ctx, spec.RunFilter{State: spec.RunOpen}))
	return slices.DeleteFunc(branches, func(b spec.Branch) bool {
		return slices.ContainsFunc(open, func(run spec.Run) bool { return run.Branch == b.Name })
	}), err
}

func passedOver(expiry spec.Expiry) bool {
	return slices.ContainsFunc(expiry.Tables, func(t spec.TableExpiry) bool { return t.Error != "" })
}

func (a *app) printExpiry(branch string, expiry spec.Expiry) {
	var rows [][]string
	snapshots := 0
	for _, t := range expiry.Tables {
		if t.Error != "" {
			a.notes.line("icefork: passed over %s on %s: %s", dottedName(t.Identifier), branch, t.Error)
			continue
		}
		lost := count(t.Snapshots, "snapshot")
		if t.Refs > 0 {
			lost += ", " + count(t.Refs, "table-level ref")
		}
		rows, snapshots = append(rows, []string{dottedName(t.Identifier), lost}), snapshots+t.Snapshots
	}
	switch {
	case len(rows) == 0:
		a.out.line("Nothing to expire on %s.", branch)
	case expiry.DryRun:
		a.out.line("Would expire %s on %s:", count(snapshots, "snapshot"), branch)
	default:
		a.out.line("Expired %s on %s as %s:", count(snapshots, "snapshot"), branch, shortHash(expiry.Hash))
	}
	a.out.table("  ", rows)
}
