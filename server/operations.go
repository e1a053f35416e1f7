package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec/fault"
)

// Operations are the operator's choices of logs and limits.
type Operations struct{}

// registerOperations comes first, so that its middleware sees every request.
func registerOperations(e *echo.Echo, lake *branching.Lake, options Options) {
	e.HTTPErrorHandler = errorHandler(options.Log)
	e.Pre(recoverPanics)
	e.GET("/healthz", func(c echo.Context) error {
		if err := lake.Ping(c.Request().Context()); err != nil {
			return fault.Unavailable.Errorf("the database does not answer: %w", err)
		}
		return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
	})
	e.GET("/metrics", (&storageGauges{keeper: options.Keeper}).serve)
}
