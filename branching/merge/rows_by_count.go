package merge

import (
	"fmt"
	"slices"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
)

// countedRow is a row of a table without a key that the source added or removed.
type countedRow struct {
	// left and came are the source's delta. Before and after are the copies in the files that the target changed.
	left, came, before, after []rows.Member
}

func (c countedRow) bySource() int { return len(c.came) - len(c.left) }
func (c countedRow) byTarget() int { return len(c.after) - len(c.before) }

// decideByCount merges a table without a key, in which a row is its values.
func (r *rowMerger) decideByCount() error {
	target, err := r.readLoad(r.Comparison, r.v.Base, r.merged)
	if err != nil {
		return err
	}
	before, after, err := r.FindInStep(r.ctx, r.delta, target.step)
	if err != nil {
		return err
	}
	rowAt := func(i int) countedRow {
		return countedRow{r.delta.Left.Of(i), r.delta.Came.Of(i), before.Of(i), after.Of(i)}
	}
	deltas, err := r.compareDeltas(rowAt, target)
	if err != nil {
		return err
	}
	gains := make([]int, r.delta.Len())
	for i := range gains {
		gains[i] = r.decideCount(rowAt(i), deltas)
	}
	switch {
	case r.differing.count > 0:
		return r.refuse(spec.ReasonRows, r.differing, fmt.Sprintf(
			"both removed %s, which without a key cannot be told from two updates: set the table property %s",
			count(r.differing.count, "row"), rows.KeyProperty))
	case r.duplicated.count > 0:
		return r.refuse(spec.ReasonDuplicateRows, r.duplicated, "both added "+count(r.duplicated.count, "equal row"))
	}
	if err := r.applyGains(gains, rowAt, after); err != nil || deltas.Equal {
		return err
	}
	return r.checkRerun(target)
}

// compareDeltas reads all of the target's delta, but only if the sides added or removed one row alike.
func (r *rowMerger) compareDeltas(rowAt func(int) countedRow, target load) (conflict.Deltas, error) {
	overlap, contained := false, true
	for i := range r.delta.Len() {
		row := rowAt(i)
		overlap = overlap || row.bySource()*row.byTarget() > 0
		contained = contained && row.bySource() == row.byTarget()
	}
	if !overlap {
		return conflict.Deltas{}, nil
	}
	delta, err := r.Index(r.ctx, target.step)
	if err != nil {
		return conflict.Deltas{}, err
	}
	return conflict.Deltas{
		Equal:      contained && delta.Len() == r.delta.Len(),
		OnlyRemove: len(delta.Came.All())+len(r.delta.Came.All()) == 0,
	}, nil
}

// decideCount returns the copies of a row that the target gains, or loses if negative.
func (r *rowMerger) decideCount(row countedRow, deltas conflict.Deltas) int {
	gain, action := conflict.MergeCounts(row.bySource(), row.byTarget(), deltas)
	if action != conflict.TakeRow {
		r.contest(row.left, row.came, row.after)
	}
	switch {
	case action == conflict.RowsDiffer:
		// No resolution helps, as nothing tells which of a side's new rows stands for this one.
		r.differing.add(-max(row.bySource(), row.byTarget()), row.left, nil, nil)
	case action == conflict.Duplicated && r.c.TakeRows == "":
		r.duplicated.add(min(row.bySource(), row.byTarget()), nil, row.came, row.after)
	case action == conflict.Duplicated && r.c.TakeRows == spec.TakeSource:
		r.resolved += int64(row.byTarget())
		return row.bySource() - row.byTarget()
	case action == conflict.Duplicated:
		r.resolved += int64(row.bySource())
	}
	return gain
}

// applyGains looks for the copies that are to go where the base had them, and in the files that the target changed.
func (r *rowMerger) applyGains(gains []int, rowAt func(int) countedRow, after rows.Groups) error {
	var inTarget rows.Groups
	if slices.ContainsFunc(gains, func(gain int) bool { return gain < 0 }) {
		var err error
		known := slices.Concat(r.delta.Left.All(), after.All())
		if inTarget, err = r.FindBeside(r.ctx, r.delta, r.merged, known); err != nil {
			return err
		}
	}
	for i, gain := range gains {
		row := rowAt(i)
		if gain >= 0 {
			r.insert(row.came[:gain])
			continue
		}
		if len(inTarget.Of(i)) < -gain {
			return fmt.Errorf("the target has %d copies of a row, and is to lose %d", len(inTarget.Of(i)), -gain)
		}
		// The source's files are taken for all copies or for none, since equal rows lie in one region.
		partition := slices.Concat(row.left, row.came)[0].Partition()
		for _, found := range inTarget.Of(i)[:-gain] {
			r.removals = append(r.removals, removal{found.Location, partition})
		}
	}
	return nil
}

// checkRerun refuses two loads that differ only in their stamps, or keeps the one that a resolution chose.
func (r *rowMerger) checkRerun(target load) error {
	if r.choice.Strategy.Unchecked || r.isOneSided {
		return nil
	}
	r.source.Rows = int64(len(r.delta.Came.All()))
	found, err := r.findRerun(r.Comparison, r.merged, r.source, target)
	if err != nil {
		return err
	}
	if found == nil {
		r.choice.Outcome.Warnings, err = r.warnOfRerun(r.source, target)
		return err
	}
	// In a rewritten file, a load's rows cannot be told from older ones with other stamps.
	if r.c.TakeRows == "" || !r.source.OnlyAdds || !target.OnlyAdds {
		return r.rerunCause(r.Comparison, found)
	}
	r.removals, r.added, r.resolved = nil, nil, 0
	dropped := map[rows.Place]bool{}
	for _, d := range found.duplicates {
		r.contest(d.First, d.Second)
		if r.c.TakeRows == spec.TakeSource {
			r.resolved += int64(len(d.Second))
			r.remove(d.Second)
			continue
		}
		r.resolved += int64(len(d.First))
		for _, row := range d.First {
			dropped[row.Place()] = true
		}
	}
	isDropped := func(row rows.Member) bool { return dropped[row.Place()] }
	r.insert(slices.DeleteFunc(slices.Clone(r.delta.Came.All()), isDropped))
	return nil
}
