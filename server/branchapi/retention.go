package branchapi

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/retention/gc"
	"github.com/icefork/icefork/branching/retention/usage"
	"github.com/icefork/icefork/branching/upkeep"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func registerRetention(e *echo.Echo, lake *branching.Lake, collector *gc.Collector, reporter *usage.Reporter) {
	e.GET("/v1/events", paged(func(c echo.Context, page spec.Page) (spec.EventList, error) {
		after, err := strconv.ParseUint(c.QueryParam("after"), 10, 63)
		if err != nil && c.QueryParam("after") != "" {
			return spec.EventList{}, fault.BadRequest.Errorf("after is the id of an event, not %.40q", c.QueryParam("after"))
		}
		return lake.Events(c.Request().Context(), int64(after), page)
	}, "after"))

	e.GET("/v1/storage", respond(func(c echo.Context) (none spec.Storage, err error) {
		var kept spec.Retention
		if kept.RetainHistory, err = duration(c, "retain-history"); err != nil {
			return none, err
		}
		if kept.MinFileAge, err = duration(c, "min-file-age"); err != nil {
			return none, err
		}
		return reporter.Storage(c.Request().Context(), c.QueryParam("branch"), kept)
	}, append([]string{"branch", "retain-history", "min-file-age"}, paging...)...))
	e.GET("/v1/storage/holders", respond(func(c echo.Context) (spec.Holders, error) {
		parts, err := spec.SplitName(c.QueryParam("table"))
		if err != nil {
			return spec.Holders{}, fault.BadRequest.Errorf("table: %w", err)
		}
		last := len(parts) - 1
		return reporter.Holders(c.Request().Context(), spec.Identifier{Namespace: parts[:last], Name: parts[last]},
			c.QueryParam("before"))
	}, "table", "before"))
	e.POST("/v1/storage/adopt", respond(func(c echo.Context) (spec.Adoption, error) {
		body, err := request.StrictJSON[spec.AdoptRequest](c)
		if err != nil {
			return spec.Adoption{}, err
		}
		return collector.Adopt(c.Request().Context(), body)
	}))

	e.POST("/v1/branches/:name/expire-snapshots", byNameWithBody("name", upkeep.NewExpirer(lake).ExpireSnapshots))
	e.POST("/v1/gc", func(c echo.Context) error {
		body, err := request.StrictJSON[spec.GCRequest](c)
		if err != nil {
			return err
		}
		if err := checkParameters(c); err != nil {
			return err
		}
		job, err := collector.Start(c.Request().Context(), body)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusAccepted, job)
	})
	e.GET("/v1/gc/:id", byName("id", collector.Job))
	e.GET("/v1/verify", respond(func(c echo.Context) (spec.Verification, error) {
		return reporter.Verify(c.Request().Context())
	}))
}

// duration returns nil for a parameter that is not given.
func duration(c echo.Context, name string) (*spec.Duration, error) {
	if !c.QueryParams().Has(name) {
		return nil, nil
	}
	d, err := spec.ParseDuration(c.QueryParam(name))
	if err != nil {
		return nil, fault.BadRequest.Errorf("%s: %w", name, err)
	}
	return &d, nil
}
