//go:build conformance

package main

import (
	"cmp"
	"sync/atomic"
)

func mergeWhileBusy(r *rig) error {
	s, err := r.embeddedIcefork(r.freshPath(), r.iceforkFlags)
	if err != nil {
		return err
	}
	const busy, idle = "busy p99", "idle median"
	return r.compare("Merge while 16 writers commit to the target", []contender{
		{busy, p99Latency, func() (sample, error) { return s.mergeRound(r.size, writers) }},
		{idle, medianLatency, func() (sample, error) { return s.mergeRound(r.size, 0) }},
	}, atMost(5, idle))
}

// mergeRound merges branches of one table each, in turn, while the writers append to other tables
// of the target. It ends as soon as a writer has no commit left, so every merge meets them all.
func (s *server) mergeRound(size size, writers int) (sample, error) {
	merges := make([]func() error, 3*size.merges)
	b, tables, err := s.freshTables(len(merges)+writers*size.tablesEach, size.appends)
	if err != nil {
		return sample{}, err
	}
	l := newLake(b, tables[:len(merges)])
	for i := range merges {
		side, _, err := l.diverge(1)
		if err != nil {
			return sample{}, err
		}
		merges[i], err = merging(s.control(), side.name, b.name, 1)
		if err != nil {
			return sample{}, err
		}
	}
	var scripts [][]commit
	if writers > 0 {
		if scripts, err = b.scripts(tables[len(merges):], writers); err != nil {
			return sample{}, err
		}
	}

	var over atomic.Bool
	var merged sample
	written := together(writers+1, func(worker int, own *sample) {
		defer over.Store(true)
		if worker == writers {
			for i := 0; i < len(merges) && (i == 0 || !over.Load()); i++ {
				merged.time(merges[i])
			}
			return
		}
		for i := 0; i < len(scripts[worker]) && !over.Load(); i++ {
			own.note(scripts[worker][i].send(&s.conns[worker]))
		}
	})
	merged.errors, merged.firstError = merged.errors+written.errors, cmp.Or(merged.firstError, written.firstError)
	merged.note(b.verify(l.tables[:len(merged.latencies)]))
	return merged, nil
}
