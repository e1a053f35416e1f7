package ui

import (
	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/server/auth"
	"github.com/icefork/icefork/spec/fault"
)

// Parts are what the pages call.
type Parts struct {
	Lake    *branching.Lake
	Catalog *catalog.Catalog
	Keeper  *retention.Keeper
	// Auth is nil while authentication is off.
	Auth *auth.Service
	// Statuses gives each kind of error its HTTP status.
	Statuses map[fault.Kind]int
}

// Register adds the front page, and the others under /ui.
func Register(_ *echo.Echo, _ Parts) {}
