package rest

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

// differsFromHeader is no field of the body, because an engine can be told to send a header.
const differsFromHeader = "X-Icefork-Differs-From"

// planningResult is always completed at once, since PyIceberg cannot poll. Long plans come in pages instead.
type planningResult struct {
	Status string `json:"status"`
	PlanID string `json:"plan-id,omitempty"`
	scan.Tasks
}

func sendPlan(c echo.Context, id string, page *scan.Page, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, planningResult{"completed", id, page.Tasks(dialectOf(c))})
}

func dialectOf(c echo.Context) scan.Dialect {
	switch headers := c.Request().Header; {
	case strings.HasPrefix(headers.Get("User-Agent"), "GoIceberg"):
		return scan.HexBounds
	case strings.HasPrefix(headers.Get("X-Client-Version"), "Apache Iceberg"):
		return scan.Java
	}
	return scan.Standard
}

// whyNotPlan says how the client's planned scans would differ from its own, or is "". The scans that compare two refs
// come from Icefork's Spark job, which rewrites nothing that it reads through them.
func whyNotPlan(c echo.Context) string {
	switch headers := c.Request().Header; {
	case dialectOf(c) == scan.Java && headers.Get(differsFromHeader) == "":
		return "Iceberg's Java library loses rows when it rewrites the files of such a scan"
	case strings.HasPrefix(headers.Get("User-Agent"), "PyIceberg"):
		return "PyIceberg cannot read the partition values of such a scan"
	}
	return ""
}

func isPlanningEndpoint(endpoint string) bool {
	return strings.Contains(endpoint, "/plan") || strings.HasSuffix(endpoint, "/tasks")
}

func (a *api) planTableScan(c echo.Context, t target) error {
	if why := whyNotPlan(c); why != "" {
		return fault.BadRequest.Errorf("the server plans no scans for this client, because %s. "+
			"Open the catalog again, and the client will plan them itself", why)
	}
	body, err := request.JSON[scan.Request](c)
	if err != nil {
		return err
	}
	if from := c.Request().Header.Get(differsFromHeader); from != "" {
		id, page, err := a.catalog.PlanDiffering(c.Request().Context(), t.Name, body, from)
		return sendPlan(c, id, page, err)
	}
	id, page, err := a.catalog.PlanScan(c.Request().Context(), t.Name, body)
	return sendPlan(c, id, page, err)
}

func (a *api) fetchPlanningResult(c echo.Context, t target) error {
	id, err := request.Segment(c, "plan-id")
	if err != nil {
		return err
	}
	page, err := a.catalog.PlanningResult(c.Request().Context(), t.Name, id)
	return sendPlan(c, "", page, err)
}

func (a *api) cancelPlanning(c echo.Context, t target) error {
	id, err := request.Segment(c, "plan-id")
	if err != nil {
		return err
	}
	return noContent(c, a.catalog.CancelPlan(c.Request().Context(), t.Name, id))
}

func (a *api) fetchScanTasks(c echo.Context, t target) error {
	body, err := request.JSON[struct {
		Task *string `json:"plan-task"`
	}](c)
	if err != nil {
		return err
	}
	if body.Task == nil {
		return missingField("plan-task")
	}
	page, err := a.catalog.ScanTasks(c.Request().Context(), t.Name, *body.Task)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, page.Tasks(dialectOf(c)))
}
