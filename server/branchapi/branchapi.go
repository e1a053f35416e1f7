// Package branchapi serves the routes of spec/openapi.yaml: branches, tags,
// history, merges, undoing, rules and runs. It decodes, makes one call on the lake, and encodes.
package branchapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

// Register adds the routes.
func Register(e *echo.Echo, lake *branching.Lake, keeper *retention.Keeper) {
	merges, queries := merge.New(lake), query.New(lake)
	e.GET("/v1/branches", listRefs(lake.Branches))
	e.POST("/v1/branches", create(lake.CreateBranch))
	e.GET("/v1/branches/:name", show("name", lake.Branch))
	e.HEAD("/v1/branches/:name", withoutAnswer(func(ctx context.Context, name string) error {
		_, err := lake.Branch(ctx, name)
		return err
	}))
	e.PATCH("/v1/branches/:name", on("name", lake.UpdateBranch))
	e.DELETE("/v1/branches/:name", remove(lake.DeleteBranch))

	e.POST("/v1/branches/:name/merge", on("name", merges.Merge))
	e.POST("/v1/branches/:name/fast-forward", on("name", merges.FastForward))
	e.POST("/v1/branches/:name/reset", on("name", merges.Reset))
	e.POST("/v1/branches/:name/restore-table", on("name", merges.RestoreTable))
	e.POST("/v1/branches/:name/revert", on("name", merges.Revert))
	e.POST("/v1/branches/:name/cherry-pick", on("name", merges.CherryPick))
	e.POST("/v1/statements", answer(func(c echo.Context) (*spec.Outcome, error) {
		body, err := request.StrictJSON[spec.StatementRequest](c)
		if err != nil {
			return nil, err
		}
		return merges.Execute(c.Request().Context(), body)
	}))

	registerRules(e, lake)
	registerRuns(e, runs.New(lake))
	registerRetention(e, lake, keeper)

	e.GET("/v1/tags", listRefs(lake.Tags))
	e.POST("/v1/tags", create(lake.CreateTag))
	e.GET("/v1/tags/:name", show("name", lake.Tag))
	e.DELETE("/v1/tags/:name", remove(lake.DeleteTag))

	e.GET("/v1/commits", log(queries))
	e.GET("/v1/commits/:ref", show("ref", queries.Commit))
	e.GET("/v1/diff", diff(queries))
	e.GET("/v1/entries", paged(func(c echo.Context, page spec.Page) (spec.EntryList, error) {
		return lake.Entries(c.Request().Context(), c.QueryParam("ref"), c.QueryParam("namespace"), page)
	}, "ref", "namespace"))
}

// answer sends what a call returns. The query may hold only the parameters that are named.
func answer[T any](call func(echo.Context) (T, error), parameters ...string) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := checkParameters(c, parameters...); err != nil {
			return err
		}
		result, err := call(c)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, result)
	}
}

// paging is taken by every list. One that always comes whole ignores it, as in Iceberg's protocol.
var paging = []string{"pageSize", "pageToken"}

func paged[T any](list func(echo.Context, spec.Page) (T, error), filters ...string) echo.HandlerFunc {
	return answer(func(c echo.Context) (none T, err error) {
		page, err := request.Page(c)
		if err != nil {
			return none, err
		}
		return list(c, page)
	}, append(filters, paging...)...)
}

func show[T any](parameter string, get func(context.Context, string) (T, error), ignored ...string) echo.HandlerFunc {
	return answer(func(c echo.Context) (none T, err error) {
		name, err := request.Segment(c, parameter)
		if err != nil {
			return none, err
		}
		return get(c.Request().Context(), name)
	}, ignored...)
}

func on[R, T any](parameter string, call func(context.Context, string, R) (T, error)) echo.HandlerFunc {
	return answer(func(c echo.Context) (none T, err error) {
		name, err := request.Segment(c, parameter)
		if err != nil {
			return none, err
		}
		body, err := request.StrictJSON[R](c)
		if err != nil {
			return none, err
		}
		return call(c.Request().Context(), name, body)
	})
}
