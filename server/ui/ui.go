package ui

import (
	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/server/auth"
)

// Parts are what the pages call.
type Parts struct {
	Lake    *branching.Lake
	Catalog *catalog.Catalog
	Keeper  *retention.Keeper
	// Auth is nil while authentication is off.
	Auth *auth.Service
}

// Register adds the front page, and the others under /ui.
func Register(_ *echo.Echo, _ Parts) {}
