package branchapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/server/jobs"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

// work is a call whose request has been decoded, so that it can outlast the request.
type work[T any] = func(context.Context) (T, error)

// asJob is respond for a call that may read rows. A caller who prefers it gets a 202 while the work goes on.
func asJob[T any](
	registry *jobs.Registry, decode func(echo.Context) (work[T], error), parameters ...string,
) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := checkParameters(c, parameters...); err != nil {
			return err
		}
		do, err := decode(c)
		if err != nil {
			return err
		}
		result, pending, err := await(c, registry, do)
		switch {
		case err != nil:
			return err
		case pending != nil:
			c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
			return c.JSON(http.StatusAccepted, pending)
		}
		return c.JSON(http.StatusOK, result)
	}
}

func await[T any](c echo.Context, registry *jobs.Registry, do work[T]) (result T, pending *spec.Job, err error) {
	r := c.Request()
	call := jobs.Call{ID: r.Header.Get(spec.HeaderIdempotencyKey)}
	var async bool
	if call.Wait, async = request.PrefersAsync(r.Header); !async || call.ID == "" {
		result, err = do(r.Context())
		return result, nil, err
	}
	if call.Request, err = request.Whole(c); err != nil {
		return result, nil, err
	}
	return jobs.Await(r.Context(), registry, call, do)
}

// jobByName is byNameWithBody for a call that may read rows.
func jobByName[R, T any](
	registry *jobs.Registry, parameter string, call func(context.Context, string, R) (T, error),
) echo.HandlerFunc {
	return asJob(registry, func(c echo.Context) (work[T], error) {
		name, err := request.Segment(c, parameter)
		if err != nil {
			return nil, err
		}
		body, err := request.StrictJSON[R](c)
		return func(ctx context.Context) (T, error) { return call(ctx, name, body) }, err
	})
}
