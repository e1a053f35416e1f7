package branchapi

import (
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

func diffRows(queries *query.Service) echo.HandlerFunc {
	return paged(func(c echo.Context, page spec.Page) (none spec.RowDiff, err error) {
		asked := spec.RowDiffQuery{
			DiffQuery: spec.DiffQuery{From: c.QueryParam("from"), To: c.QueryParam("to")},
			Table:     c.QueryParam("table"), Filter: c.QueryParam("filter"),
		}
		if key := c.QueryParam("key"); key != "" {
			asked.Key = strings.Split(key, ",")
		}
		if asked.MergeBase, err = request.Flag(c, "merge-base"); err != nil {
			return none, err
		}
		return queries.DiffRows(c.Request().Context(), asked, page)
	}, "from", "to", "merge-base", "table", "key", "filter")
}

func previewRows(queries *query.Service) echo.HandlerFunc {
	return respond(func(c echo.Context) (none spec.Rows, err error) {
		page, err := request.Page(c)
		if err != nil {
			return none, err
		}
		asked := spec.RowsQuery{Ref: c.QueryParam("ref"), Table: c.QueryParam("table"), Filter: c.QueryParam("filter")}
		return queries.Rows(c.Request().Context(), asked, page.Size)
	}, "ref", "table", "filter", "pageSize")
}
