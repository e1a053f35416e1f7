package branchapi

import (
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
	}, "state", "name", "owner")
}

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

func withoutAnswer(call func(ctx context.Context, name string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := request.Segment(c, "name")
		if err == nil {
			err = checkParameters(c)
		}
		if err == nil {
			err = call(c.Request().Context(), name)
		}
		if err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}
}

func remove(call func(ctx context.Context, name, expectedHash string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := request.Segment(c, "name")
		if err != nil {
			return err
		}
		expected, err := expectedHashOf(c)
		if err == nil {
			err = call(c.Request().Context(), name, expected)
		}
		if err != nil {
			return err
		}
		return c.NoContent(http.StatusNoContent)
	}
}

// expectedHashOf reads a deletion's safeguard, from the query or the body.
func expectedHashOf(c echo.Context) (string, error) {
	const parameter = "expected-hash"
	if err := checkParameters(c, parameter); err != nil {
		return "", err
	}
	body, err := request.StrictJSON[struct {
		ExpectedHash string `json:"expected-hash"`
	}](c)
	switch inQuery := c.QueryParam(parameter); {
	case err != nil || !c.QueryParams().Has(parameter):
		return body.ExpectedHash, err
	case inQuery == "":
		// This is what a script sends whose variable is not set.
		return "", fault.BadRequest.Errorf("%s is empty: give a hash, or leave it out", parameter)
	case body.ExpectedHash != "" && body.ExpectedHash != inQuery:
		return "", fault.BadRequest.Errorf("the query and the body give different values of %s", parameter)
	default:
		return inQuery, nil
	}
}
