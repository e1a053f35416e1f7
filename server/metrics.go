package server

import (
	"context"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/spec"
)

// reportShare keeps storage reports to about this fraction of the time, however often the gauges are scraped.
const reportShare = 20

// storageGauges shows the latest storage report to Prometheus.
type storageGauges struct {
	keeper *retention.Keeper

	mu         sync.Mutex
	registry   *prometheus.Registry
	freshUntil time.Time
}

func (g *storageGauges) serve(c echo.Context) error {
	// A report that outlasts one scrape is there for the next.
	registry, err := g.latest(context.WithoutCancel(c.Request().Context()))
	if err != nil {
		return err
	}
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(c.Response(), c.Request())
	return nil
}

func (g *storageGauges) latest(ctx context.Context) (*prometheus.Registry, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if began := time.Now(); !began.Before(g.freshUntil) {
		report, err := g.keeper.Storage(ctx, "", spec.Retention{})
		if err != nil {
			return nil, err
		}
		g.registry, g.freshUntil = gaugesOf(report), began.Add(reportShare*time.Since(began))
	}
	return g.registry, nil
}

func gaugesOf(report spec.Storage) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) func(bytes int64, values ...string) {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "icefork_storage_" + name + "_bytes", Help: help}, labels)
		registry.MustRegister(vector)
		return func(bytes int64, values ...string) { vector.WithLabelValues(values...).Add(float64(bytes)) }
	}
	gauge("total", "All files of the lake.")(report.TotalBytes)
	gauge("main", "What main alone needs.")(report.MainBytes)
	gauge("history", "What only past commits keep.")(report.HistoryBytes)
	gauge("reclaimable", "What GC would free with its default retention.")(report.ReclaimableBytes)

	referenced := gauge("referenced", "What a branch or tag refers to.", "kind", "ref", "owner")
	exclusive := gauge("exclusive", "What only this branch or tag keeps.", "kind", "ref", "owner")
	written := gauge("written", "The exclusive bytes that the branch wrote.", "kind", "ref", "owner")
	pinned := gauge("pinned", "The exclusive bytes that the ref's upstream has let go.", "kind", "ref", "owner")
	for kind, refs := range map[string][]spec.RefStorage{"branch": report.Branches, "tag": report.Tags} {
		for _, r := range refs {
			referenced(r.ReferencedBytes, kind, r.Name, r.Owner)
			exclusive(r.ExclusiveBytes, kind, r.Name, r.Owner)
			written(r.WrittenBytes, kind, r.Name, r.Owner)
			pinned(r.PinnedBytes, kind, r.Name, r.Owner)
		}
	}
	owned := gauge("owner", "What only the refs of one owner keep.", "owner")
	for _, owner := range report.Owners {
		owned(owner.ExclusiveBytes, owner.Owner)
	}
	// A series for each of a million tables would swamp Prometheus.
	const largestTables = 1000
	table := gauge("table", "What all refs keep of one of the thousand largest tables.", "table")
	for _, t := range report.Tables[:min(len(report.Tables), largestTables)] {
		table(t.ReferencedBytes, t.Identifier.String())
	}
	return registry
}
