//go:build conformance

package main

import "fmt"

func branchAndMerge(r *rig) error {
	const mergedTables = 10
	f, err := r.sharedField()
	if err != nil {
		return err
	}
	l, err := f.catalog.freshLake(r.size.lakeTables)
	if err != nil {
		return err
	}
	compare := func(work string, count int, do step) error {
		return r.compare(fmt.Sprintf("%s in a lake of %s", work, counted(r.size.lakeTables, "tables")), []contender{
			{icefork, medianLatency, repeat(count, do)},
			{floor, medianLatency, repeat(count, f.bare.transactionStep)},
		}, beside(floor))
	}
	if err := compare("Create a branch", r.size.writes, l.branchStep); err != nil {
		return err
	}
	return compare("Merge 10 tables", r.size.merges, l.mergeStep(mergedTables))
}
