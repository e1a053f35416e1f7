package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/retention/usage"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// reportShare limits storage reports to 1/reportShare of the time, however often the gauges are scraped.
	reportShare = 20
	// reportWait is how long a scrape waits for a report that it started. A slower report serves the next scrape.
	reportWait    = 250 * time.Millisecond
	reportTimeout = time.Hour
	// reportRetry is the pause after a report that failed.
	reportRetry = 10 * time.Second
)

// storageGauges exports the latest storage report to Prometheus.
type storageGauges struct {
	reporter *usage.Reporter
	log      *slog.Logger
	failures prometheus.Counter

	mu            sync.Mutex
	totals, named *prometheus.Registry
	reporting     bool
	freshUntil    time.Time
}

// latest returns nothing until a report has succeeded.
func (g *storageGauges) latest(withNames bool) prometheus.Gatherers {
	if done := g.refresh(); done != nil {
		select {
		case <-done:
		case <-time.After(reportWait):
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.totals == nil:
		return nil
	case withNames:
		return prometheus.Gatherers{g.totals, g.named}
	}
	return prometheus.Gatherers{g.totals}
}

// refresh starts a report if one is due, and returns a channel that closes when the report ends. Otherwise it returns
// nil.
func (g *storageGauges) refresh() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	began := time.Now()
	if g.reporting || began.Before(g.freshUntil) {
		return nil
	}
	g.reporting = true
	done := make(chan struct{})
	go func() {
		defer close(done)
		totals, named, err := g.report(began)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reporting = false
		if err != nil {
			g.failures.Inc()
			g.log.Warn("the storage report for the metrics failed", "error", err)
			g.freshUntil = time.Now().Add(reportRetry)
			return
		}
		g.totals, g.named = totals, named
		g.freshUntil = began.Add(reportShare * time.Since(began))
	}()
	return done
}

func (g *storageGauges) report(began time.Time) (totals, named *prometheus.Registry, err error) {
	defer fault.Recover(&err)
	ctx, cancel := context.WithTimeout(access.AsServer(context.Background()), reportTimeout)
	defer cancel()
	report, err := g.reporter.Storage(ctx, "", spec.Retention{})
	if err != nil {
		return nil, nil, err
	}
	totals, named = gaugesOf(report, began)
	return totals, named, nil
}

// gaugesOf returns the totals, and separately the gauges that name a table, a ref or an owner.
func gaugesOf(report spec.Storage, made time.Time) (totals, named *prometheus.Registry) {
	totals, named = prometheus.NewRegistry(), prometheus.NewRegistry()
	totals.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{
			Name: "icefork_storage_report_timestamp_seconds", Help: "When the report behind the storage gauges began.",
		},
		func() float64 { return float64(made.Unix()) }))
	gauge := func(name, help string, labels ...string) func(bytes int64, values ...string) {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "icefork_storage_" + name + "_bytes", Help: help}, labels)
		if len(labels) == 0 {
			totals.MustRegister(vector)
		} else {
			named.MustRegister(vector)
		}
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
	return totals, named
}
