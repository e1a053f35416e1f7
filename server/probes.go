package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/singleflight"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec/fault"
)

const probeTimeout = 5 * time.Second

// probes answer anyone and meet no limit. So they share the checks that are under way, and only the log says why one
// failed.
type probes struct {
	lake     *branching.Lake
	draining <-chan struct{}
	log      *slog.Logger
	checks   singleflight.Group
}

func (p *probes) health(c echo.Context) error {
	if err := p.check(c, "database", p.lake.Ping); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (p *probes) readiness(c echo.Context) error {
	select {
	case <-p.draining:
		return fault.Unavailable.Errorf("the server is shutting down")
	default:
	}
	if err := p.check(c, "warehouse", p.lake.Files().Warehouse().Ping); err != nil {
		return err
	}
	if err := p.check(c, "database", p.lake.Ping); err != nil {
		return err
	}
	if err := p.check(c, "database's write path", p.lake.Store().CheckWritable); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (p *probes) check(c echo.Context, part string, ping func(context.Context) error) error {
	// A call on a disk that hangs heeds no context, so the wait has a limit of its own.
	result := p.checks.DoChan(part, func() (_ any, err error) {
		defer fault.Recover(&err)
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		return nil, ping(ctx)
	})
	err := context.DeadlineExceeded
	select {
	case r := <-result:
		if err = r.Err; err == nil {
			return nil
		}
	case <-time.After(probeTimeout):
	}
	p.log.WarnContext(c.Request().Context(), "a probe failed", "part", part, "error", err)
	return fault.Unavailable.Errorf("the %s cannot be used; the server's log says why", part)
}
