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
	return r.compare("Resident memory under load", f.each(memory, func(s *server) (sample, error) {
		written, writeErr := s.appendRound(writers, 1, r.size.appends)
		read, readErr := s.loadRound(r.size.loads)
		peak, err := s.peakMemory()
		seen := sample{residentKilobytes: peak, errors: written.errors + read.errors, firstError: cmp.Or(written.firstError, read.firstError)}
		return seen, cmp.Or(writeErr, readErr, err)
	}), atMost(1.0/10, nessie))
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
