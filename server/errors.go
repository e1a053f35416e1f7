package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

var statuses = map[fault.Kind]int{
	fault.BadRequest:          http.StatusBadRequest,
	fault.IllegalArgument:     http.StatusBadRequest,
	fault.NotAuthorized:       http.StatusUnauthorized,
	fault.TooManyRequests:     http.StatusTooManyRequests,
	fault.Forbidden:           http.StatusForbidden,
	fault.NotFound:            http.StatusNotFound,
	fault.NoSuchWarehouse:     http.StatusNotFound,
	fault.NoSuchRef:           http.StatusNotFound,
	fault.NoSuchNamespace:     http.StatusNotFound,
	fault.NoSuchTable:         http.StatusNotFound,
	fault.NoSuchView:          http.StatusNotFound,
	fault.NoSuchFunction:      http.StatusNotFound,
	fault.NoSuchPlan:          http.StatusNotFound,
	fault.NoSuchPlanTask:      http.StatusNotFound,
	fault.MethodNotAllowed:    http.StatusMethodNotAllowed,
	fault.AlreadyExists:       http.StatusConflict,
	fault.NamespaceNotEmpty:   http.StatusConflict,
	fault.CommitFailed:        http.StatusConflict,
	fault.HeadMoved:           http.StatusConflict,
	fault.MergeConflict:       http.StatusConflict,
	fault.RuleViolation:       http.StatusConflict,
	fault.RunState:            http.StatusConflict,
	fault.NoSuchRun:           http.StatusNotFound,
	fault.Gone:                http.StatusGone,
	fault.GCRefused:           http.StatusConflict,
	fault.TooLarge:            http.StatusRequestEntityTooLarge,
	fault.UnprocessableEntity: http.StatusUnprocessableEntity,
	fault.Internal:            http.StatusInternalServerError,
	fault.CommitStateUnknown:  http.StatusInternalServerError,
	fault.Unavailable:         http.StatusServiceUnavailable,
}

func errorHandler(log *slog.Logger) echo.HTTPErrorHandler {
	return func(err error, c echo.Context) {
		r := c.Request()
		switch {
		case errors.Is(err, echo.ErrNotFound):
			err = fault.NotFound.Errorf("no route is %s %.200s; a slash inside a name is written %%2F", r.Method, r.URL.EscapedPath())
		case errors.Is(err, echo.ErrMethodNotAllowed):
			err = fault.MethodNotAllowed.Errorf("%.200s does not take %.20s", r.URL.EscapedPath(), r.Method)
		}
		failure := branching.AsFailure(err)
		failure.Detail.Code = statuses[failure.Detail.Type]
		if failure.Detail.Code >= http.StatusInternalServerError && r.Context().Err() == nil {
			log.Error("request failed", "method", r.Method, "path", r.URL.EscapedPath(), "error", err)
		}
		if errors.Is(err, errPanic) {
			failure.Detail.Message = errPanic.Error()
		}
		if !c.Response().Committed {
			request.Drain(c)
			// An error here means that the client has gone.
			_ = c.JSON(failure.Detail.Code, failure)
		}
	}
}

var errPanic = errors.New("the server met a bug; its log has the details")

func recoverPanics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
			}
		}()
		return next(c)
	}
}
