package branchapi

import (
	"context"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/server/jobs"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

func diffRows(queries *query.Service, registry *jobs.Registry) echo.HandlerFunc {
	return asJob(registry, func(c echo.Context) (work[spec.RowDiff], error) {
		page, err := request.Page(c)
		if err != nil {
			return nil, err
		}
		asked := spec.RowDiffQuery{
			DiffQuery: spec.DiffQuery{From: c.QueryParam("from"), To: c.QueryParam("to")},
			Table:     c.QueryParam("table"), Filter: c.QueryParam("filter"),
		}
		if key := c.QueryParam("key"); key != "" {
			asked.Key = strings.Split(key, ",")
		}
		if asked.MergeBase, err = request.Flag(c, "merge-base"); err != nil {
			return nil, err
		}
		return func(ctx context.Context) (spec.RowDiff, error) { return queries.DiffRows(ctx, asked, page) }, nil
	}, "from", "to", "merge-base", "table", "key", "filter", "pageSize", "pageToken")
}

func previewRows(queries *query.Service, registry *jobs.Registry) echo.HandlerFunc {
	return asJob(registry, func(c echo.Context) (work[spec.Rows], error) {
		page, err := request.Page(c)
		if err != nil {
			return nil, err
		}
		asked := spec.RowsQuery{Ref: c.QueryParam("ref"), Table: c.QueryParam("table"), Filter: c.QueryParam("filter")}
		return func(ctx context.Context) (spec.Rows, error) { return queries.Rows(ctx, asked, page.Size) }, nil
	}, "ref", "table", "filter", "pageSize")
}
