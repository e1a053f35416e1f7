package server

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/deadline"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

// statusGone is what logs and metrics show for a client that left before its answer.
const statusGone = 499

var (
	errBusy = fault.Unavailable.Errorf(
		"the server is working on as many requests as --max-requests allows; nothing was changed, so try again")
	errTimeout = fault.Unavailable.Errorf("the request took longer than --request-timeout allows; nothing was changed")
)

// gate is what every request passes. It gives it an id, holds it to the limits, and counts and logs its answer.
//
// Invariant: a 503 means that the request changed nothing.
type gate struct {
	Operations
	log      *slog.Logger
	metrics  *metrics
	inFlight atomic.Int64
	memory   request.Memory
}

// passage is what the gate keeps for a request, in one allocation.
type passage struct {
	deadline deadline.Context
	scope    request.Scope
	writer   impatientWriter
	id       [1]string
}

// limits gives each refusal its label in the metrics.
func (*gate) limits() map[string]error {
	return map[string]error{
		"requests": errBusy, "timeout": errTimeout, "backups": errBackingUp,
		"body-memory": request.ErrNoMemory, "body-size": request.ErrTooLarge, "nesting": request.ErrTooDeep,
	}
}

func (g *gate) pass(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, r, response := time.Now(), c.Request(), c.Response()
		p := &passage{id: [1]string{requestID(r)}, writer: impatientWriter{response.Writer}}
		response.Writer = &p.writer
		response.Header()[echo.HeaderXRequestID] = p.id[:]
		p.deadline.Start(r.Context(), g.timeoutOf(r.URL.Path))
		defer p.deadline.Stop()
		p.scope = request.Scope{Context: &p.deadline, ID: p.id[0], Memory: &g.memory}
		c.SetRequest(r.WithContext(&p.scope))

		err := g.admit(next, c)
		p.scope.Release()
		gone := err != nil && r.Context().Err() != nil && !errors.Is(err, request.ErrTooSlow)
		if err != nil {
			err = g.explain(err, &p.deadline)
			answerError(err, c)
		}
		o, took := outcome{g.metrics.routeOf(c), response.Status}, time.Since(began)
		if gone {
			o.status = statusGone
		}
		g.metrics.count(o, took)
		g.logRequest(c, o, took, err)
		return nil
	}
}

// admit lets probes and scrapes past a full server, since that is when they matter.
func (g *gate) admit(next echo.HandlerFunc, c echo.Context) (err error) {
	defer fault.Recover(&err)
	if r := c.Request(); r.Method == http.MethodGet && isWatcher(r.URL.Path) {
		return next(c)
	}
	defer g.inFlight.Add(-1)
	if g.inFlight.Add(1) > g.MaxRequests {
		return errBusy
	}
	return next(c)
}

func isWatcher(path string) bool {
	return path == healthPath || path == readinessPath || path == metricsPath
}

// timeoutOf is 0 for the routes that go through the whole lake.
func (g *gate) timeoutOf(path string) time.Duration {
	switch {
	case path == backupPath, path == "/v1/verify", path == "/v1/storage", path == "/v1/storage/holders":
		return 0
	case strings.HasPrefix(path, "/v1/branches/") && strings.HasSuffix(path, "/expire-snapshots"):
		return 0
	}
	return g.RequestTimeout
}

// explain returns the error that the client is to see.
func (g *gate) explain(err error, deadline *deadline.Context) error {
	switch expired, wrote := deadline.Outcome(); {
	case wrote && invitesRepeat(err):
		err = fault.CommitStateUnknown.Errorf(
			"a step of the request was stored before another failed, so look before you repeat it. That step said: %v", err)
	case expired && !wrote && !errors.Is(err, fault.ErrPanic), errors.Is(err, request.ErrTooSlow):
		// Whatever was cut short, its error says nothing of the request.
		err = fault.Unavailable.Errorf("%w (%v)", errTimeout, err)
	}
	for limit, refusal := range g.limits() {
		if errors.Is(err, refusal) {
			g.metrics.refusals.WithLabelValues(limit).Inc()
		}
	}
	return nameFullDisk(err)
}

// impatientWriter gives up on a client that does not take its answer. The time
// counts from each write, so a slow commit still gets to say that it succeeded.
type impatientWriter struct{ http.ResponseWriter }

func (w *impatientWriter) Write(data []byte) (int, error) {
	const buffered, patience = 2048, 2 * time.Minute
	if len(data) > buffered {
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap is for http.ResponseController.
func (w *impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
