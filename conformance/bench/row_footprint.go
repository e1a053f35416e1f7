//go:build conformance

package main

import (
	"cmp"
	"time"
)

func memoryUnderLoad(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	peaks := finding{Work: "Resident memory under load", Subject: icefork, Targets: []target{atMost(1.0/10, nessie)}}
	for _, s := range f.catalogs {
		seen, writeErr := s.appendRound(writers, 1, r.size.appends)
		tables, err := s.freshShelf(r.size.readTables)
		if err := cmp.Or(writeErr, err); err != nil {
			return err
		}
		seen.add(s.load(writers, tables.reading(r.size.loads)))
		peak, err := s.peak(s.name, seen)
		if err != nil {
			return err
		}
		peaks.Series = append(peaks.Series, peak)
	}
	r.record(peaks)
	return nil
}

// peak is a series of one reading, since a peak never falls. It keeps the errors of the load that led to it.
func (s *server) peak(name string, load sample) (series, error) {
	kilobytes, err := s.peakMemory()
	reading := sample{residentKilobytes: kilobytes, errors: load.errors, firstError: load.firstError}
	return summarize(contender{name: name, figure: memory}, nil, []sample{reading}), err
}

func startUp(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	return r.compare("Time from start to first answer", f.each(startTime, func(s *server) (sample, error) {
		took, err := s.restart()
		return sample{latencies: []time.Duration{took}}, err
	}), atMost(1.0/30, nessie))
}
