package main

import (
	"cmp"
	"context"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newTagCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "tag", Short: "List, create, show and delete tags"}
	cmd.AddCommand(newTagListCommand(a), newTagCreateCommand(a), newTagShowCommand(a), newTagDeleteCommand(a))
	return cmd
}

func newTagListCommand(a *app) *cobra.Command {
	var filter spec.RefFilter
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List tags",
		Args:  arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			tags, err := collect(a.client.Tags(ctx, filter))
			if err != nil {
				return err
			}
			return a.answer(spec.TagList{Tags: tags}, func() {
				rows := [][]string{{"TAG", "COMMIT", "OWNER", "CREATED"}}
				for _, tag := range tags {
					rows = append(rows, []string{tag.Name, shortHash(tag.Hash), tag.Owner, humanize.Time(tag.CreatedAt)})
				}
				a.out.table("", rows)
			})
		}),
	}
	addRefFilterFlags(cmd, &filter)
	return cmd
}

func newTagCreateCommand(a *app) *cobra.Command {
	var request spec.CreateTagRequest
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Give a commit a name that never moves",
		Example: "  icefork tag create v1.0\n  icefork tag create end-of-may --from 'main*2025-06-01'",
		Args:    arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) (err error) {
			request.Name = args[0]
			if request.From, err = a.ref(ctx, request.From); err != nil {
				return err
			}
			tag, created, err := a.client.CreateTag(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(tag, func() { a.printCreated("tag", tag.Name, tag.Hash, created) })
		}),
	}
	addRefFlag(cmd, &request.From, "from", "REF", a.completeRefs, "the commit to name (default: the active branch)")
	cmd.Flags().BoolVar(&request.IfNotExists, "if-not-exists", false, "succeed if the tag exists, and leave it as it is")
	return cmd
}

func newTagShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a tag",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArguments(1, a.completeTags),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			tag, err := a.client.Tag(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(tag, func() {
				a.out.table("", [][]string{
					{"Tag:", tag.Name}, {"Commit:", tag.Hash}, {"Owner:", tag.Owner}, {"Created:", formatDate(tag.CreatedAt)},
				})
			})
		}),
	}
}

func newTagDeleteCommand(a *app) *cobra.Command {
	var expectedHash string
	cmd := &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a tag; its commit stays",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArguments(1, a.completeTags),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			tag, err := a.client.Tag(ctx, args[0])
			if err != nil {
				return err
			}
			if err := a.client.DeleteTag(ctx, tag.Name, cmp.Or(expectedHash, tag.Hash)); err != nil {
				return err
			}
			return a.answer(tag, func() { a.printDeleted("tag", tag.Name, tag.Hash) })
		}),
	}
	addExpectedHashFlag(cmd, &expectedHash)
	return cmd
}
