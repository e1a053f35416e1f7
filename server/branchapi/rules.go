package branchapi

import (
	"bytes"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

func registerRules(e *echo.Echo, lake *branching.Lake) {
	e.GET("/v1/commits/:ref/checks", byName("ref", lake.Checks, paging...))
	e.POST("/v1/commits/:ref/checks", byNameWithBody("ref", lake.ReportCheck))

	e.GET("/v1/branches/:name/rules", byName("name", lake.Rules))
	e.PUT("/v1/branches/:name/rules", byNameWithBody("name", lake.SetRules), requireBody)
	e.DELETE("/v1/branches/:name/rules", noContent("name", lake.DeleteRules))
}

// requireBody refuses a request without a body, which would otherwise set empty rules.
func requireBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		body, err := request.Body(c)
		if err != nil {
			return err
		}
		if !bytes.Contains(body, []byte("{")) {
			return fault.BadRequest.Errorf("the request body must be an object of rules")
		}
		return next(c)
	}
}
