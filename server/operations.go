package server

import (
	"cmp"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/jobs"
	"github.com/icefork/icefork/server/request"
)

// The default limits.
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

// Operations configures logging and limits. A limit of zero means its default.
type Operations struct {
	// RequestTimeout cancels a request that has changed nothing by then.
	RequestTimeout time.Duration
	// JobTimeout does the same for work that goes on as a job.
	JobTimeout time.Duration
	// MaxRequests limits the requests in flight, and MaxBodyMemory the total bytes of their large bodies.
	MaxRequests, MaxBodyMemory int64
	// LogRequests logs every request at the info level, and not only at debug.
	LogRequests bool
	// Draining is closed when shutdown begins. The readiness probe then fails.
	Draining <-chan struct{}
}

// NewJobs returns a registry within these limits. Asking for a job never shortens the time that a request has.
func (o Operations) NewJobs(lake *branching.Lake) *jobs.Registry {
	requestTimeout := cmp.Or(o.RequestTimeout, DefaultRequestTimeout)
	return jobs.New(lake, jobs.Options{
		Timeout: max(cmp.Or(o.JobTimeout, jobs.DefaultTimeout), requestTimeout),
		MaxWait: requestTimeout / 2, Draining: o.Draining,
	})
}

// registerOperations must be called first, so that its middleware sees every request.
func registerOperations(e *echo.Echo, lake *branching.Lake, options Options) {
	limits := options.Operations
	limits.RequestTimeout = cmp.Or(limits.RequestTimeout, DefaultRequestTimeout)
	limits.MaxRequests = cmp.Or(limits.MaxRequests, DefaultMaxRequests)
	m := newMetrics(e, options)
	l := &limiter{
		Operations: limits, log: options.Log, metrics: m,
		memory: request.Memory{Limit: cmp.Or(limits.MaxBodyMemory, DefaultMaxBodyMemory)},
	}
	m.addGauge("icefork_http_requests_in_flight", "Requests under way, but for probes and scrapes.", l.inFlight.Load)
	m.addGauge("icefork_http_body_memory_bytes", "What the large bodies of those requests hold.", l.memory.Reserved)
	m.addGauge("icefork_row_jobs", "Jobs that have outlasted a request.", options.Jobs.Kept)
	m.addStore(lake.Store())
	for limit := range limitErrors() {
		m.refusals.WithLabelValues(limit)
	}

	e.HTTPErrorHandler = sendError
	e.Pre(l.middleware)
	p := &probes{lake: lake, draining: limits.Draining, log: options.Log}
	e.GET(healthPath, p.health)
	e.GET(readinessPath, p.readiness)
	e.GET(metricsPath, m.serve)
	e.GET(backupPath, serveBackup(lake))
}
