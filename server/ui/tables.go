package ui

import (
	"cmp"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

// trail is a namespace after those that enclose it.
func trail(namespace spec.Namespace) (steps []namespaceLink) {
	for i := range namespace {
		steps = append(steps, linkTo(namespace[:i+1]))
	}
	return steps
}

// namespaceLink shows the last level of a namespace.
type namespaceLink struct{ Level, Dotted string }

func linkTo(namespace spec.Namespace) namespaceLink {
	return namespaceLink{namespace[len(namespace)-1], spec.JoinName(namespace)}
}

type tablesView struct {
	frame
	Ref, Namespace string
	Trail          []namespaceLink
	Children       []namespaceLink
	// MoreChildren leads to the next page of those.
	MoreChildren string
	Properties   map[string]string
	List         spec.EntryList
	Pager        pager
	Engines      []engineSettings
}

func (s *site) tables(c echo.Context) error {
	ctx := c.Request().Context()
	view := tablesView{
		frame: s.frame(c, inTables, "Tables"), Ref: cmp.Or(typed(c, "ref"), mainBranch), Namespace: c.QueryParam("namespace"),
	}
	at, err := ref.Parse(view.Ref)
	if err != nil {
		return err
	}
	parent := catalog.Name{Ref: at}
	if view.Namespace != "" {
		if parent.Namespace, err = spec.SplitName(view.Namespace); err != nil {
			return err
		}
		view.Properties, err = s.Catalog.NamespaceProperties(ctx, parent)
		if err := s.tolerate(err, new("")); err != nil {
			return err
		}
	}
	if view.List, err = s.Lake.Entries(ctx, view.Ref, view.Namespace, pageOf(c)); err != nil {
		return err
	}
	children, next, err := s.Catalog.List(ctx, spec.KindNamespace, parent, &spec.Page{
		Size: rowsPerPage, Token: c.QueryParam("namespaces"),
	})
	if err != nil {
		return err
	}
	for _, child := range children {
		view.Children = append(view.Children, linkTo(child.Namespace))
	}
	if next != "" {
		view.MoreChildren = amend(view.Here, "namespaces", next)
	}
	view.Trail, view.Pager, view.Engines = trail(parent.Namespace), view.pager(c, view.List.NextPageToken), s.engines(c,
		at.String())
	return s.show(c, "tables", view)
}
