package branchapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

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

func deleteRef(call func(ctx context.Context, name, expectedHash string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		name, err := request.Segment(c, "name")
		if err != nil {
			return err
		}
		expected, err := expectedHashOf(c)
		if err != nil {
			return err
		}
		if err := call(c.Request().Context(), name, expected); err != nil {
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
	if err != nil {
		return "", err
	}
	inQuery := c.QueryParam(parameter)
	switch {
	case !c.QueryParams().Has(parameter):
		return body.ExpectedHash, nil
	case inQuery == "":
		// A script sends this when its variable is not set.
		return "", fault.BadRequest.Errorf("%s is empty: give a hash, or leave it out", parameter)
	case body.ExpectedHash != "" && body.ExpectedHash != inQuery:
		return "", fault.BadRequest.Errorf("the query and the body give different values of %s", parameter)
	default:
		return inQuery, nil
	}
}
