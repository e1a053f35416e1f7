//go:build conformance

package main

import "fmt"

func branchAndMerge(r *rig) error {
	const mergedTables = 10
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	lakes := map[*server]*lake{}
	for _, s := range f.catalogs {
		if lakes[s], err = s.freshLake(r.size.lakeTables); err != nil {
			return err
		}
	}
	compare := func(work string, count int, do func(*lake) step) error {
		catalogs := f.each(medianLatency, func(s *server) (sample, error) { return repeat(count, do(lakes[s]))() })
		return r.compare(fmt.Sprintf("%s in a lake of %s", work, counted(r.size.lakeTables, "tables")),
			append(catalogs, contender{floor, medianLatency, repeat(count, f.bare.transactionStep)}), atMost(1.0/5, nessie), beside(floor))
	}
	if err := compare("Create a branch", r.size.writes, func(l *lake) step { return l.branchStep }); err != nil {
		return err
	}
	return compare("Merge 10 tables", r.size.merges, func(l *lake) step { return l.mergeStep(mergedTables) })
}
