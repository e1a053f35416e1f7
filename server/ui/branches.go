package ui

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// maxCounted is where a count of commits turns into "99+".
const maxCounted = 99

// distance is how far two refs have drifted apart.
type distance struct{ Ahead, Behind lead }

type lead struct{ query.Commits }

func (l lead) Any() bool { return l.More || len(l.Hashes) > 0 }

func (l lead) String() string {
	if l.More {
		return strconv.Itoa(len(l.Hashes)) + "+"
	}
	return strconv.Itoa(len(l.Hashes))
}

// Width grows quickly at first, so that one commit shows and a hundred fit.
func (l lead) Width() string { return percent(int64(len(l.Hashes)), int64(len(l.Hashes))+8) }

func (s *site) distance(ctx context.Context, at, from string) (d distance, err error) {
	d.Ahead.Commits, d.Behind.Commits, err = s.queries.AheadBehind(ctx, at, from, maxCounted)
	return d, err
}

type branchRow struct {
	spec.Branch
	distance
	// Holding is nil until storage has been measured.
	Holding *spec.RefStorage
}

func (s *site) rowOf(ctx context.Context, b spec.Branch, measured measurement) (row branchRow, err error) {
	row.Branch, row.Holding = b, measured.byBranch[b.Name]
	if b.Upstream == "" {
		return row, nil
	}
	// The upstream may have been deleted since the branch was read.
	if row.distance, err = s.distance(ctx, "@"+b.Hash, b.Upstream); errors.Is(err, fault.NoSuchRef) {
		err = nil
	}
	return row, err
}

type branchesView struct {
	frame
	Filter      spec.RefFilter
	Rows        []branchRow
	Pager       pager
	Measurement measurement
	// Engines is set for a lake that nothing has been written to.
	Engines []engineSettings
}

func (s *site) branches(c echo.Context) error {
	ctx, page := c.Request().Context(), pageOf(c)
	view := branchesView{frame: s.frame(c, inBranches, "Branches")}
	view.Filter = spec.RefFilter{
		State: cmp.Or(c.QueryParam("state"), spec.StateActive), Name: typed(c, "name"), Owner: typed(c, "owner"),
	}
	list, err := s.Lake.Branches(ctx, view.Filter, page)
	if err != nil {
		return err
	}
	view.Pager = view.pager(c, list.NextPageToken)
	// Main leads a list that is not filtered, wherever its name would put it.
	if view.Filter.State != spec.StateArchived && view.Filter.Name+view.Filter.Owner == "" {
		list.Branches = slices.DeleteFunc(list.Branches, func(b spec.Branch) bool { return b.Name == mainBranch })
		if page.Token == "" {
			main, err := s.Lake.Branch(ctx, mainBranch)
			if err != nil {
				return err
			}
			if len(list.Branches) == 0 && main.LastWriteAt.Equal(main.CreatedAt) {
				view.Engines = s.engines(c, mainBranch)
			}
			list.Branches = slices.Insert(list.Branches, 0, main)
		}
	}
	view.Measurement = s.measure(c, view.frame)
	for _, b := range list.Branches {
		row, err := s.rowOf(ctx, b, view.Measurement)
		if err != nil {
			return err
		}
		view.Rows = append(view.Rows, row)
	}
	return s.show(c, "branches", view)
}

type tagsView struct {
	frame
	Filter spec.RefFilter
	Tags   []spec.Tag
	Pager  pager
}

func (s *site) tags(c echo.Context) error {
	view := tagsView{
		frame: s.frame(c, inBranches, "Tags"), Filter: spec.RefFilter{Name: typed(c, "name"), Owner: typed(c, "owner")},
	}
	list, err := s.Lake.Tags(c.Request().Context(), view.Filter, pageOf(c))
	if err != nil {
		return err
	}
	view.Tags, view.Pager = list.Tags, view.pager(c, list.NextPageToken)
	return s.show(c, "tags", view)
}

// suggestRefs completes a field that takes a ref.
func (s *site) suggestRefs(c echo.Context) error {
	ctx, filter, few := c.Request().Context(), spec.RefFilter{Name: typed(c, "name")}, spec.Page{Size: 12}
	branches, err := s.Lake.Branches(ctx, filter, few)
	if err != nil {
		return err
	}
	tags, err := s.Lake.Tags(ctx, filter, few)
	if err != nil {
		return err
	}
	names := []string{}
	for _, b := range branches.Branches {
		names = append(names, b.Name)
	}
	for _, t := range tags.Tags {
		names = append(names, t.Name)
	}
	return c.JSON(http.StatusOK, names)
}
