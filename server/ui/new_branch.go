package ui

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// planRow is one line of the write plan, as it was typed.
type planRow struct{ Table, Operation, Size string }

type newBranchView struct {
	frame
	Request spec.CreateBranchRequest
	// Plan ends in a blank row.
	Plan   []planRow
	Tables []entry.Item
	Cost   spec.BranchCost
	// CostNote says why there is no estimate, and Error why the branch was not created.
	CostNote, Error string
}

// readBranchForm returns the filled-in form even if its write plan is invalid.
func (s *site) readBranchForm(c echo.Context) (view newBranchView, err error) {
	view.frame = s.frame(c, inBranches, "New branch")
	view.Request = spec.CreateBranchRequest{
		Name: trimmedField(c, "name"), From: cmp.Or(trimmedField(c, "from"), mainBranch),
		SchemaOnly: c.FormValue("schema-only") != "",
	}
	form := c.Request().Form
	for i := range min(len(form["table"]), len(form["operation"]), len(form["size"]), rowsPerPage) {
		row := planRow{strings.TrimSpace(form["table"][i]), form["operation"][i], strings.TrimSpace(form["size"][i])}
		if row.Table == "" {
			continue
		}
		write, invalid := row.parse()
		view.Plan = append(view.Plan, row)
		view.Request.WritePlan = append(view.Request.WritePlan, write)
		err = cmp.Or(err, invalid)
	}
	if len(view.Plan) < rowsPerPage {
		view.Plan = append(view.Plan, planRow{})
	}
	return view, err
}

// parse takes a size in any of the ways that people write one: 10%, 5,000 rows, 2 GB, or a filter in JSON.
func (r planRow) parse() (spec.PlannedWrite, error) {
	table, err := parseIdentifier(r.Table)
	if err != nil {
		return spec.PlannedWrite{}, err
	}
	write := spec.PlannedWrite{Table: table, Operation: r.Operation}
	if err := readWriteSize(r.Size, &write); err != nil {
		return write, fault.BadRequest.Errorf(
			"the size %.40q is not like 10%%, 5000 rows, 2 GB, or an Iceberg filter in JSON: %w", r.Size, err)
	}
	return write, nil
}

func readWriteSize(text string, write *spec.PlannedWrite) error {
	size := strings.ToLower(text)
	switch {
	case size == "":
		return nil
	case size[0] == '{':
		return json.Unmarshal([]byte(text), &write.Filter)
	case strings.HasSuffix(size, "%"):
		fraction, err := input.Fraction(size)
		write.Fraction = &fraction
		return err
	case strings.HasSuffix(size, "rows"), strings.HasSuffix(size, "row"):
		rows, err := input.Count(strings.TrimSpace(size[:strings.LastIndex(size, "row")]))
		write.Rows = &rows
		return err
	case strings.HasSuffix(size, "b"):
		bytes, err := input.Size(text)
		write.Bytes = &bytes
		return err
	}
	return errors.New("it has none of those units")
}

func (s *site) newBranch(c echo.Context) error {
	view, invalid := s.readBranchForm(c)
	// A user who may not create every name can probably create names that begin with their own.
	for _, separator := range []string{".", "/"} {
		prefix := access.UserInNames(view.Rights.Principal()) + separator
		if view.Request.Name == "" && !view.Rights.Creates("new") && view.Rights.Creates(prefix+"new") {
			view.Request.Name = prefix
		}
	}
	return s.showBranchForm(c, http.StatusOK, view, invalid)
}

func (s *site) showBranchForm(c echo.Context, status int, view newBranchView, invalid error) error {
	const suggested = 200
	ctx := c.Request().Context()
	tables, _, err := s.Lake.List(ctx, view.Request.From, branching.Listing{
		Prefix: entry.Beneath(nil), Keep: (*entry.Entry).IsTable, Page: &spec.Page{Size: suggested},
	})
	view.Tables = tables
	if invalid != nil {
		err = invalid
	} else if err == nil {
		view.Cost, err = s.Lake.EstimateBranch(ctx, view.Request)
	}
	if err := s.showInline(err, &view.CostNote); err != nil {
		return err
	}
	return s.render(c, status, "new_branch", view)
}

func (s *site) createBranch(c echo.Context) error {
	view, invalid := s.readBranchForm(c)
	failure := invalid
	if invalid == nil {
		created, err := s.Lake.CreateBranch(c.Request().Context(), view.Request)
		if err == nil {
			return seeNotice(c, "created", "/ui/branch", "name", created.Ref.Name)
		}
		failure = err
	}
	if err := s.showInline(failure, &view.Error); err != nil {
		return err
	}
	return s.showBranchForm(c, s.statusOf(failure), view, invalid)
}
