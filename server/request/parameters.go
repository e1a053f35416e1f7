package request

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Segment returns a path parameter, decoded. A plus stays a plus.
func Segment(c echo.Context, name string) (string, error) { return Unescape(c.Param(name)) }

// Unescape decodes one segment of a path.
func Unescape(segment string) (string, error) {
	// Echo lets the last parameter of a route swallow further segments.
	if strings.Contains(segment, "/") {
		return "", echo.ErrNotFound
	}
	decoded, err := url.PathUnescape(segment)
	if err != nil {
		return "", fault.BadRequest.Errorf("the path is malformed: %w", err)
	}
	return decoded, nil
}

// Flag returns a query parameter that is true or false, in any letter case. Its name alone means true.
func Flag(c echo.Context, name string) (bool, error) {
	if !c.QueryParams().Has(name) {
		return false, nil
	}
	switch value := c.QueryParam(name); strings.ToLower(value) {
	case "", "true", "1":
		return true, nil
	case "false", "0":
		return false, nil
	default:
		return false, fault.BadRequest.Errorf("%s is true or false, not %.40q", name, value)
	}
}

// Page returns pageSize and pageToken.
func Page(c echo.Context) (spec.Page, error) {
	page := spec.Page{Token: c.QueryParam("pageToken")}
	text := c.QueryParam("pageSize")
	if text == "" {
		return page, nil
	}
	// Atoi returns the largest int for a size that is out of range, which is fine for an upper bound.
	size, err := strconv.Atoi(text)
	if size < 1 || err != nil && !errors.Is(err, strconv.ErrRange) {
		return page, fault.BadRequest.Errorf("pageSize is a whole number from 1, not %.40q", text)
	}
	page.Size = size
	return page, nil
}

// CheckQuery refuses a query that does not parse. Go would drop the bad parameter, which may be a safeguard.
func CheckQuery(c echo.Context) error {
	if _, err := url.ParseQuery(c.Request().URL.RawQuery); err != nil {
		return fault.BadRequest.Errorf("the query is malformed: %w", err)
	}
	return nil
}
