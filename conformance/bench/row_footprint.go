//go:build conformance

package main

import (
	"time"
)

func memoryUnderLoad(r *rig) error {
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	s := f.catalog
	seen, err := s.appendRound(writers, 1, r.size.appends)
	if err != nil {
		return err
	}
	tables, err := s.freshShelf(r.size.readTables)
	if err != nil {
		return err
	}
	seen.add(s.load(writers, tables.reading(r.size.loads)))
	peak, err := s.peak(icefork, seen)
	if err != nil {
		return err
	}
	r.record(finding{Work: "Resident memory under load", Subject: icefork, Series: []series{peak}})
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
	restart := func() (sample, error) {
		took, err := f.catalog.restart()
		return sample{latencies: []time.Duration{took}}, err
	}
	return r.compare("Time from start to first answer", []contender{{icefork, startTime, restart}})
}
