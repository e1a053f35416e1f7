package branchapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

// respond sends the result of call. It refuses query parameters that are not listed.
func respond[T any](call func(echo.Context) (T, error), parameters ...string) echo.HandlerFunc {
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

// paging is accepted by every list. A list that is never paged ignores it, as in Iceberg's protocol.
var paging = []string{"pageSize", "pageToken"}

// paged adapts a call that returns one page of a list. filters are its other query parameters.
func paged[T any](list func(echo.Context, spec.Page) (T, error), filters ...string) echo.HandlerFunc {
	return respond(func(c echo.Context) (none T, err error) {
		page, err := request.Page(c)
		if err != nil {
			return none, err
		}
		return list(c, page)
	}, append(filters, paging...)...)
}

// byName adapts a call that takes one path parameter.
func byName[T any](parameter string, get func(context.Context, string) (T, error), ignored ...string) echo.HandlerFunc {
	return respond(func(c echo.Context) (none T, err error) {
		name, err := request.Segment(c, parameter)
		if err != nil {
			return none, err
		}
		return get(c.Request().Context(), name)
	}, ignored...)
}

// byNameWithBody adapts a call that takes one path parameter and a JSON body.
func byNameWithBody[R, T any](parameter string, call func(context.Context, string, R) (T, error)) echo.HandlerFunc {
	return respond(func(c echo.Context) (none T, err error) {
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

// create adapts a call that creates something. It responds with 201, or with 200 if the thing already existed.
func create[R, T any](call func(context.Context, R) (branching.Created[T], error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := checkParameters(c); err != nil {
			return err
		}
		body, err := request.StrictJSON[R](c)
		if err != nil {
			return err
		}
		created, err := call(c.Request().Context(), body)
		switch {
		case err != nil:
			return err
		case created.Existed:
			return c.JSON(http.StatusOK, created.Ref)
		}
		return c.JSON(http.StatusCreated, created.Ref)
	}
}

// noContent adapts a call that takes one path parameter and has no result.
func noContent(parameter string, call func(ctx context.Context, name string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := request.Segment(c, parameter)
		if err != nil {
			return err
		}
		if err := checkParameters(c); err != nil {
			return err
		}
		if err := call(c.Request().Context(), name); err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}
}

func listAll[T any](list func(context.Context, spec.Page) (T, error)) echo.HandlerFunc {
	return paged(func(c echo.Context, page spec.Page) (T, error) { return list(c.Request().Context(), page) })
}
