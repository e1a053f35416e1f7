package ui

import (
	"cmp"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

// breadcrumbs returns links to a namespace and its ancestors, outermost first.
func breadcrumbs(namespace spec.Namespace) (steps []namespaceLink) {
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
	Breadcrumbs    []namespaceLink
	Children       []namespaceLink
	// MoreChildren is the URL of the next page of Children.
	MoreChildren string
	Properties   map[string]string
	List         spec.EntryList
	Pager        pager
	Engines      []engineSettings
}

func (s *site) tables(c echo.Context) error {
	ctx := c.Request().Context()
	view := tablesView{
		frame: s.frame(c, inTables, "Tables"), Ref: cmp.Or(trimmedField(c, "ref"), mainBranch),
		Namespace: c.QueryParam("namespace"),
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
		if s.isServerError(err) {
			return err
		}
	}
	if view.List, err = s.Lake.Entries(ctx, view.Ref, view.Namespace, pageOf(c)); err != nil {
		return err
	}
	page := spec.Page{Size: rowsPerPage, Token: c.QueryParam("namespaces")}
	children, next, err := s.Catalog.List(ctx, spec.KindNamespace, parent, &page)
	if err != nil {
		return err
	}
	for _, child := range children {
		view.Children = append(view.Children, linkTo(child.Namespace))
	}
	if next != "" {
		view.MoreChildren = withQuery(view.URL, "namespaces", next)
	}
	view.Breadcrumbs = breadcrumbs(parent.Namespace)
	view.Pager = view.pager(c, view.List.NextPageToken)
	view.Engines = s.engines(c, at.String())
	return s.show(c, "tables", view)
}
