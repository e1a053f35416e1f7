package merge

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
)

// rerun is the rows that two loads have in common, but for their stamps.
type rerun struct {
	stamps     []string
	duplicates []rows.Duplicate
}

// findRerun returns nil unless the loads of a table without a key look like two runs of one job.
func (k combiner) findRerun(m *rows.Comparison, merged *iceberg.Table, source, target load) (*rerun, error) {
	if source.Rows == 0 || target.Rows == 0 {
		return nil, nil
	}
	stamps, suspects := conflict.LoadStamps(merged, source.Load, target.Load)
	found, err := k.matchWithout(m, source, target, slices.Concat(stamps, suspects))
	if err != nil || found == nil || len(suspects) == 0 {
		return found, err
	}
	confirmed, err := k.stampsAmong(m, suspects, found.duplicates)
	if err != nil || len(confirmed) == len(suspects) {
		return found, err
	}
	return k.matchWithout(m, source, target, slices.Concat(stamps, confirmed))
}

func (k combiner) matchWithout(m *rows.Comparison, source, target load, stamps []string) (*rerun, error) {
	if len(stamps) == 0 || len(stamps) == len(m.Columns) {
		return nil, nil
	}
	duplicates, err := m.Duplicates(k.ctx, source.step, target.step, stamps)
	if err != nil || len(duplicates) == 0 || !conflict.IsRerun(clashesOf(duplicates).count, source.Load, target.Load) {
		return nil, err
	}
	return &rerun{stamps, duplicates}, nil
}

// stampsAmong judges the suspected columns by their values in a sample of the matching rows.
func (k combiner) stampsAmong(m *rows.Comparison, suspects []string, matches []rows.Duplicate) ([]string, error) {
	const sampleSize = 256
	var pairs []rows.Location
	for i := 0; i < len(matches); i += 1 + len(matches)/sampleSize {
		pairs = append(pairs, last(matches[i].First), last(matches[i].Second))
	}
	cells, err := m.CellHashes(k.ctx, pairs)
	if err != nil {
		return nil, err
	}
	var stamps []string
	for i, column := range m.Columns {
		var sides [2][]rows.Hash
		for row := range pairs {
			sides[row%2] = append(sides[row%2], cells[row*len(m.Columns)+i])
		}
		if slices.Contains(suspects, column.Name) && conflict.IsStamp(sides[0], sides[1]) {
			stamps = append(stamps, column.Name)
		}
	}
	return stamps, nil
}

func (k combiner) rerunCause(m *rows.Comparison, r *rerun) error {
	found := clashesOf(r.duplicates)
	cause := &conflict.Cause{
		Reason: spec.ReasonDuplicateRows,
		Detail: fmt.Sprintf("both added %s that differ only in %s", count(found.count, "row"),
			english.WordSeries(r.stamps, "and")),
	}
	if k.c.TakeRows != "" {
		cause.Detail += ", and one side's cannot be taken, as older rows changed too: name a key"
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
		// A resolution has kept only one side's rows.
		if ofTarget[file.Partition.Key] && k.c.Take[file.Partition.String()] == "" {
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
