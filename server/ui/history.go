package ui

import (
	"cmp"
	"context"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

// commitList is commits as they are reached through a ref.
type commitList struct {
	Ref     string
	Commits []spec.Commit
}

type historyRow struct {
	spec.Commit
	graphRow
	Tags []string
}

type historyView struct {
	frame
	Filter spec.LogFilter
	// Filtered is set if commits are left out between those that are shown, which are then not joined.
	Filtered bool
	Rows     []historyRow
	Graph    *graph
	Pager    pager
}

func (s *site) history(c echo.Context) error {
	ctx := c.Request().Context()
	view := historyView{frame: s.frame(c, inHistory, "History"), Graph: resumeGraph(c.QueryParam(lanesParameter)),
		Filter: spec.LogFilter{
			Ref: cmp.Or(typed(c, "ref"), mainBranch), Author: typed(c, "author"), Message: typed(c, "message"),
			Table: typed(c, "table"),
			Since: typed(c, "since"), Until: typed(c, "until"), FirstParent: c.QueryParam("first-parent") != "",
		}}
	filter := view.Filter
	view.Filtered = filter.Author+filter.Message+filter.Table != ""
	// To the lake a date alone is its midnight, but whoever picks a last day means all of it.
	if _, err := time.Parse(time.DateOnly, filter.Until); err == nil {
		filter.Until += "T23:59:59.999999Z"
	}
	log, err := s.queries.Log(ctx, filter, pageOf(c))
	if err != nil {
		return err
	}
	tags, err := s.tagsByCommit(ctx)
	if err != nil {
		return err
	}
	for _, commit := range log.Commits {
		parents := commit.Parents
		if view.Filtered {
			parents = nil
		} else if filter.FirstParent {
			parents = parents[:min(len(parents), 1)]
		}
		view.Rows = append(view.Rows, historyRow{commit, view.Graph.add(commit.Hash, parents), tags[commit.Hash]})
	}
	if view.Pager = view.pager(c, log.NextPageToken); view.Pager.Next != "" {
		view.Pager.Next = amend(view.Pager.Next, lanesParameter, view.Graph.String())
	}
	return s.show(c, "history", view)
}

// tagsByCommit knows the first 10,000 tags, and a few on each commit.
func (s *site) tagsByCommit(ctx context.Context) (map[string][]string, error) {
	const known, shown = 10_000, 5
	list, err := s.Lake.Tags(ctx, spec.RefFilter{}, spec.Page{Size: known})
	tags := map[string][]string{}
	for _, tag := range list.Tags {
		if len(tags[tag.Hash]) < shown {
			tags[tag.Hash] = append(tags[tag.Hash], tag.Name)
		}
	}
	return tags, err
}

// changeList is one page of a diff, which leads from Before to the ref After.
type changeList struct {
	Before, After string
	Changes       []spec.Change
	// RestoreOn is the branch on which to offer to bring back what was dropped, if any.
	RestoreOn string
	Pager     pager
	Note      string
}

type commitView struct {
	frame
	spec.Commit
	Ref     string
	Tags    []string
	Checks  []spec.Check
	Changes changeList
}

func (s *site) commit(c echo.Context) error {
	ctx, at := c.Request().Context(), cmp.Or(typed(c, "ref"), mainBranch)
	commit, err := s.queries.Commit(ctx, at)
	if err != nil {
		return err
	}
	view := commitView{
		frame: s.frame(c, inHistory, "Commit "+ref.ShortHash(commit.Hash)), Commit: commit, Ref: pin(at, commit.Hash),
	}
	tags, err := s.tagsByCommit(ctx)
	if err != nil {
		return err
	}
	checks, err := s.Lake.Checks(ctx, view.Ref)
	if err := s.tolerate(err, new("")); err != nil {
		return err
	}
	view.Tags, view.Checks = tags[commit.Hash], checks.Checks
	if len(commit.Parents) > 0 {
		before := pin(at, commit.Parents[0])
		diff, err := s.queries.Diff(ctx, spec.DiffQuery{From: before, To: view.Ref}, pageOf(c))
		view.Changes = changeList{
			Before: before, After: view.Ref, Changes: diff.Changes, RestoreOn: view.restoreOn(at),
			Pager: view.pager(c, diff.NextPageToken),
		}
		if err := s.tolerate(err, &view.Changes.Note); err != nil {
			return err
		}
	}
	return s.show(c, "commit", view)
}
