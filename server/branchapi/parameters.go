package branchapi

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec/fault"
)

// propertyParameter is the one parameter that may be repeated.
const propertyParameter = "property"

// checkParameters refuses unknown and repeated query parameters. Ignoring a safeguard or a filter would do more than
// the caller asked for.
func checkParameters(c echo.Context, known ...string) error {
	for name, values := range c.QueryParams() {
		switch {
		case len(known) == 0:
			return fault.BadRequest.Errorf("unknown parameter %.100q: this call takes none in its query", name)
		case !slices.Contains(known, name):
			return fault.BadRequest.Errorf("unknown parameter %.100q: this call takes %s", name, strings.Join(known, ", "))
		case len(values) > 1 && name != propertyParameter:
			return fault.BadRequest.Errorf("the parameter %s is given more than once", name)
		}
	}
	return nil
}
