package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// checkUnion refuses a merged table to which a change of files has brought a key, or a row, that the target has brought
// too. Looking at the result, and not at the source, leaves out the files that both sides hold.
func (k combiner) checkUnion(merged *iceberg.Table) ([]spec.Warning, error) {
	strategy := k.choice.Strategy
	if strategy.Unchecked || strategy.ForBase || !k.c.TargetChanged ||
		len(k.files.Target.FromBase.Added) == 0 || k.files.HasMereCompaction() {
		return nil, nil
	}
	m, err := k.rowReader().Compare(merged, k.settings.Key)
	if err != nil {
		return nil, err
	}
	warnings, err := k.findDoubles(m, merged)
	const wayOn = "--on-conflict union-all merges without the check"
	switch {
	case errors.Is(err, fault.TooLarge):
		return nil, fmt.Errorf("the union cannot be checked for duplicates: %w. Or %s", err, wayOn)
	case tableio.IsBadFile(err):
		return nil, &conflict.Cause{
			Reason: spec.ReasonBothChanged,
			Detail: fmt.Sprintf("the union cannot be checked for duplicates: %v; %s", err, wayOn),
		}
	}
	return warnings, err
}

func (k combiner) findDoubles(m *rows.Comparison, merged *iceberg.Table) ([]spec.Warning, error) {
	source, err := k.readLoad(m, k.v.Target, merged)
	if err != nil {
		return nil, err
	}
	target, err := k.readLoad(m, k.v.Base, k.v.Target)
	if err != nil {
		return nil, err
	}
	duplicates, err := m.Duplicates(k.ctx, source.step, target.step, nil)
	switch {
	case err != nil:
		return nil, err
	case len(duplicates) > 0:
		return nil, k.duplicatesCause(m, duplicates, source, target)
	case len(m.Key) > 0:
		return nil, nil
	}
	rerun, err := k.findRerun(m, merged, source, target)
	if err != nil {
		return nil, err
	}
	if rerun != nil {
		return nil, k.rerunCause(m, rerun)
	}
	return k.warnOfRerun(source, target)
}

// load is what one side brought.
type load struct {
	conflict.Load
	step rows.Step
}

func (k combiner) readLoad(m *rows.Comparison, from, to *iceberg.Table) (load, error) {
	step, err := m.Step(k.ctx, from, to)
	return load{conflict.NewLoad(to, step.NewFiles(), step.OnlyAdds()), step}, err
}

func clashesOf(duplicates []rows.Duplicate) (found clashes) {
	for _, d := range duplicates {
		found.add(d.Count, nil, d.First, d.Second)
	}
	return found
}

func (k combiner) duplicatesCause(m *rows.Comparison, duplicates []rows.Duplicate, source, target load) error {
	found := clashesOf(duplicates)
	cause := &conflict.Cause{
		Reason: spec.ReasonDuplicateRows, Detail: "both added " + count(found.count, "equal row"),
	}
	if len(m.Key) > 0 {
		found.count = int64(len(duplicates))
		cause.Reason = spec.ReasonDuplicateKeys
		cause.Detail = fmt.Sprintf("both added %s (%s)", count(found.count, "equal key"), english.WordSeries(m.Key, "and"))
	}
	if err := k.show(m, cause, found); err != nil {
		return err
	}
	// A merge by row keeps once what both sides did alike.
	differ := slices.ContainsFunc(cause.Rows, func(row spec.RowConflict) bool { return len(row.Columns) > 0 })
	alike := !differ && (len(m.Key) > 0 || found.count == max(source.Rows, target.Rows))
	if alike && !k.choice.Strategy.ByRow {
		cause.TryGranularity = spec.GranularityRow
	}
	return cause
}
