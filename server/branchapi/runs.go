package branchapi

import (
	"bytes"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func registerRuns(e *echo.Echo, rs *runs.Runs) {
	e.GET("/v1/runs", paged(func(c echo.Context, page spec.Page) (spec.RunList, error) {
		return rs.List(c.Request().Context(), spec.RunFilter{
			State: c.QueryParam("state"), Target: c.QueryParam("target"), JobID: c.QueryParam("job-id"),
			ProjectID: c.QueryParam("project-id"),
		}, page)
	}, "state", "target", "job-id", "project-id"))
	e.POST("/v1/runs", create(rs.Open))
	e.GET("/v1/runs/:id", show("id", rs.Run))
	e.POST("/v1/runs/:id/commit", on("id", rs.Commit))
	e.POST("/v1/runs/:id/fail", on("id", rs.Fail))
	e.POST("/v1/runs/:id/heartbeat", on("id", rs.Heartbeat))
	e.POST("/v1/runs/:id/resume", on("id", rs.Resume))
}

func registerRules(e *echo.Echo, lake *branching.Lake) {
	e.GET("/v1/commits/:ref/checks", show("ref", lake.Checks, paging...))
	e.POST("/v1/commits/:ref/checks", on("ref", lake.ReportCheck))

	e.GET("/v1/branches/:name/rules", show("name", lake.Rules))
	e.PUT("/v1/branches/:name/rules", on("name", lake.SetRules), needBody)
	e.DELETE("/v1/branches/:name/rules", withoutAnswer(lake.DeleteRules))
}

// needBody keeps a request that lost its body from passing for an empty set of rules.
func needBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		body, err := request.Body(c)
		if err == nil && !bytes.Contains(body, []byte("{")) {
			err = fault.BadRequest.Errorf("the request body must be an object of rules")
		}
		if err != nil {
			return err
		}
		return next(c)
	}
}
