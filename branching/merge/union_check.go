package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// checkUnion refuses a merged table to which a change of files has brought a key, or a row, that the target has brought
// too. Looking at the result, and not at the source, leaves out the files that both sides hold.
func (k combiner) checkUnion(merged *iceberg.Table, change *manifest.Change) ([]spec.Warning, error) {
	strategy := k.choice.Strategy
	if strategy.Unchecked || strategy.ForBase || !k.c.TargetChanged || len(change.Add) == 0 ||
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
			Reason: spec.ReasonBothChanged, Detail: fmt.Sprintf("the union cannot be checked for duplicates: %v; %s", err, wayOn),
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
	rerun, err := k.findRerun(m, source, target)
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
	return load{conflict.Load{Table: to, Files: step.NewFiles(), OnlyAdds: step.OnlyAdds()}, step}, err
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
	alike := len(m.Key) > 0 && !differ || found.count == source.Rows() && found.count == target.Rows() && !differ
	if alike && !k.choice.Strategy.ByRow {
		cause.TryGranularity = spec.GranularityRow
	}
	return cause
}

// rerun is the rows that two loads have in common, but for their stamps.
type rerun struct {
	stamps     []string
	duplicates []rows.Duplicate
}

// findRerun returns nil unless the loads of a table without a key look like two runs of one job.
func (k combiner) findRerun(m *rows.Comparison, source, target load) (*rerun, error) {
	stamps := conflict.LoadStamps(source.Load, target.Load)
	if len(stamps) == 0 || len(stamps) == len(m.Columns) {
		return nil, nil
	}
	duplicates, err := m.Duplicates(k.ctx, source.step, target.step, stamps)
	if err != nil || len(duplicates) == 0 || !conflict.IsRerun(clashesOf(duplicates).count, source.Load, target.Load) {
		return nil, err
	}
	return &rerun{stamps, duplicates}, nil
}

func (k combiner) rerunCause(m *rows.Comparison, r *rerun) error {
	found := clashesOf(r.duplicates)
	cause := &conflict.Cause{
		Reason: spec.ReasonDuplicateRows,
		Detail: fmt.Sprintf("both added %s that differ only in %s", count(found.count, "row"),
			english.WordSeries(r.stamps, "and")),
	}
	if err := k.show(m, cause, found); err != nil {
		return err
	}
	return cause
}

// warnOfRerun names the partitions that both sides began. Without a key, nothing tells a job that ran twice with other
// values from two honest appends.
func (k combiner) warnOfRerun(source, target load) ([]spec.Warning, error) {
	ofTarget := map[string]bool{}
	for _, file := range target.Files {
		ofTarget[file.Partition.Key] = true
	}
	var shared []*manifest.Partition
	for _, file := range source.Files {
		if ofTarget[file.Partition.Key] {
			shared = append(shared, file.Partition)
			delete(ofTarget, file.Partition.Key)
		}
	}
	if shared == nil {
		return nil, nil
	}
	base, err := scan.New(k.v.Base, "", scan.Request{})
	if err != nil {
		return nil, err
	}
	begun, err := base.WithoutFiles(k.ctx, k.batch.Files, shared)
	if err != nil || len(begun) == 0 {
		return nil, err
	}
	var names diff.PartitionSet
	for _, partition := range begun {
		names.Add(partition)
	}
	return []spec.Warning{{
		Code: spec.WarningPossibleRerun,
		Message: fmt.Sprintf("both sides began to fill %s, and the rows of both were kept; if one job ran twice, it is "+
			"now there twice. Set the table property %s to have that checked", listPartitions(names.Names()), rows.KeyProperty),
	}}, nil
}
