package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func newDiffCommand(a *app) *cobra.Command {
	var mergeBase bool
	cmd := &cobra.Command{
		Use:   "diff [FROM [TO] | FROM..TO | FROM...TO]",
		Short: "Review what changed between two refs",
		Long: `Review what changed between two refs: for each table the operations, rows, files,
bytes, partitions and columns.

FROM...TO, like --merge-base, shows only what TO did since the two parted: what
merging it would bring. A ref that is left out is the active branch. With no
argument, diff shows what the active branch did since it parted from its upstream.`,
		Example:           "  icefork diff main...etl/backfill\n  icefork diff v1.0 main\n  icefork diff main^1",
		Args:              arguments(0, 2),
		ValidArgsFunction: firstArguments(2, a.completeRefs),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			query, err := a.diffQuery(ctx, args)
			if err != nil {
				return err
			}
			query.MergeBase = query.MergeBase || mergeBase
			diff := spec.Diff{Changes: []spec.Change{}}
			for page, err := range a.client.Diff(ctx, query) {
				if err != nil {
					return err
				}
				diff.From, diff.To, diff.Changes = page.From, page.To, append(diff.Changes, page.Changes...)
			}
			return a.answer(diff, func() { printReview(a.out, query, diff) })
		}),
	}
	cmd.Flags().BoolVar(&mergeBase, "merge-base", false, "compare TO with the merge base of FROM and TO")
	return cmd
}

func (a *app) diffQuery(ctx context.Context, args []string) (query spec.DiffQuery, err error) {
	if len(args) == 0 {
		return a.diffFromUpstream(ctx)
	}
	query = spec.DiffQuery{From: args[0], To: optional(args, 1)}
	// No name holds "..", so the dots can only be a range.
	if from, to, isRange := strings.Cut(args[0], ".."); isRange {
		if len(args) > 1 {
			return query, usageErrorf("give either a range or two refs, not both")
		}
		query.From = from
		query.To, query.MergeBase = strings.CutPrefix(to, ".")
	}
	if query.From, err = a.ref(ctx, query.From); err != nil {
		return query, err
	}
	query.To, err = a.ref(ctx, query.To)
	return query, err
}

func (a *app) diffFromUpstream(ctx context.Context) (spec.DiffQuery, error) {
	active, err := a.activeRef(ctx)
	if err != nil {
		return spec.DiffQuery{}, err
	}
	// ICEFORK_REF may hold a ref that is no branch. Such a ref is compared with main.
	branch, err := a.client.Branch(ctx, active)
	if err != nil && !errors.Is(err, fault.NoSuchRef) && !errors.Is(err, fault.BadRequest) {
		return spec.DiffQuery{}, err
	}
	return spec.DiffQuery{From: cmp.Or(branch.Upstream, mainBranch), To: active, MergeBase: true}, nil
}
