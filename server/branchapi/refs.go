package branchapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func listRefs[T any](list func(context.Context, spec.RefFilter, spec.Page) (T, error)) echo.HandlerFunc {
	return paged(func(c echo.Context, page spec.Page) (T, error) {
		filter := spec.RefFilter{State: c.QueryParam("state"), Name: c.QueryParam("name"), Owner: c.QueryParam("owner")}
		return list(c.Request().Context(), filter, page)
	})
}

func create[R, T any](call func(context.Context, R) (branching.Created[T], error)) echo.HandlerFunc {
	return func(c echo.Context) error {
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

func withoutAnswer(call func(ctx context.Context, name string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := request.Segment(c, "name")
		if err == nil {
			err = call(c.Request().Context(), name)
		}
		if err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}
}

// remove takes expected-hash from the query or the body. A safeguard that is misspelt is refused, not ignored.
func remove(call func(ctx context.Context, name, expectedHash string) error) echo.HandlerFunc {
	const expectedHash = "expected-hash"
	return func(c echo.Context) error {
		name, err := request.Segment(c, "name")
		if err != nil {
			return err
		}
		for parameter := range c.QueryParams() {
			if parameter != expectedHash {
				return fault.BadRequest.Errorf("unknown parameter %.100q: a deletion takes %s alone", parameter, expectedHash)
			}
		}
		body, err := request.StrictJSON[struct {
			ExpectedHash string `json:"expected-hash"`
		}](c)
		if err == nil {
			err = call(c.Request().Context(), name, cmp.Or(c.QueryParam(expectedHash), body.ExpectedHash))
		}
		if err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}
}
