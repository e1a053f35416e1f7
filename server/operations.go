package server

import (
	"cmp"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
)

// The limits of a server whose operator chose none.
const (
	DefaultRequestTimeout = 2 * time.Minute
	DefaultMaxRequests    = 1024
	DefaultMaxBodyMemory  = 256 << 20
)

const (
	healthPath    = "/healthz"
	readinessPath = "/readyz"
	metricsPath   = "/metrics"
	backupPath    = "/v1/backup"
)

// Operations are the operator's choices of logs and limits. A limit of zero means its default.
type Operations struct {
	// RequestTimeout ends a request that has changed nothing by then.
	RequestTimeout time.Duration
	// MaxRequests bounds the requests under way, and MaxBodyMemory the bytes of their large bodies.
	MaxRequests, MaxBodyMemory int64
	// LogRequests logs every request at the info level, and not only at debug.
	LogRequests bool
	// Draining is closed once the server wants no more traffic.
	Draining <-chan struct{}
}

// registerOperations comes first, so that its middleware sees every request.
func registerOperations(e *echo.Echo, lake *branching.Lake, options Options) {
	chosen := options.Operations
	chosen.RequestTimeout = cmp.Or(chosen.RequestTimeout, DefaultRequestTimeout)
	chosen.MaxRequests = cmp.Or(chosen.MaxRequests, DefaultMaxRequests)
	m := newMetrics(e, options)
	g := &gate{
		Operations: chosen, log: options.Log, metrics: m,
		memory: request.Memory{Limit: cmp.Or(chosen.MaxBodyMemory, DefaultMaxBodyMemory)},
	}
	m.addGauge("icefork_http_requests_in_flight", "Requests under way, but for probes and scrapes.", g.inFlight.Load)
	m.addGauge("icefork_http_body_memory_bytes", "What the large bodies of those requests hold.", g.memory.Held)
	m.addStore(lake.Store())
	for limit := range g.limits() {
		m.refusals.WithLabelValues(limit)
	}

	e.HTTPErrorHandler = answerError
	e.Pre(g.pass)
	p := &probes{lake: lake, draining: chosen.Draining, log: options.Log}
	e.GET(healthPath, p.health)
	e.GET(readinessPath, p.readiness)
	e.GET(metricsPath, m.serve)
	e.GET(backupPath, serveBackup(lake, options.Auth != nil))
}
