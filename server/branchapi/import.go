package branchapi

import (
	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/catalog"
)

// RegisterImport adds the one route that works on the catalog rather than on the lake.
func RegisterImport(e *echo.Echo, tables *catalog.Catalog) {
	e.POST("/v1/branches/:name/import", byNameWithBody("name", tables.Import))
}
