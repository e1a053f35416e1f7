package ui

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func noSuchPage(echo.Context) error { return fault.NotFound.Errorf("no page has this address") }

func (s *site) statusOf(err error) int {
	return cmp.Or(s.Statuses[fault.KindOf(err)], http.StatusInternalServerError)
}

// tolerate puts a refusal into words for one part of a page, so that the rest can be shown.
// It returns only a fault of the server.
func (s *site) tolerate(err error, into *string) error {
	if err != nil && s.statusOf(err) < http.StatusInternalServerError {
		*into = err.Error()
		return nil
	}
	return err
}

type errorView struct {
	frame
	*spec.Failure
	Status int
	Advice string
	// Back is the page that sent the form, if one did.
	Back string
}

// showError returns a fault of the server too, for the log.
func (s *site) showError(c echo.Context, err error) error {
	view := errorView{Failure: branching.AsFailure(err), Status: s.statusOf(err)}
	title := "That did not work"
	switch view.Status {
	case http.StatusNotFound:
		title, view.Advice = "Nothing is here", "It may have been renamed or deleted."
		if errors.Is(err, fault.NoSuchTable) || errors.Is(err, fault.NoSuchNamespace) {
			view.Advice = "It may have been renamed or dropped, or be on another branch."
		}
	case http.StatusGone:
		title, view.Advice = "This is no longer kept",
			"Garbage collection has freed this part of the history. A tag keeps a state for good."
	case http.StatusForbidden:
		title = "This is not allowed"
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		title, view.Advice = "The server met a problem", "Try again in a moment. The server's log has the details."
	}
	view.frame = s.frame(c, "", title)
	view.Notice = notice{}
	if back := c.Request().PostForm.Get("back"); back != "" {
		view.Back = localAddress(back)
	}
	if failed := s.render(c, view.Status, "error", view); failed != nil || view.Status >= http.StatusInternalServerError {
		return errors.Join(err, failed)
	}
	return nil
}
