package conflict_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

func planFiles(t *testing.T, d *datadriven.TestData) ([]string, error) {
	one := func(key string) string { return strings.Join(argument(d, key), "") }
	strategy, err := conflict.NewStrategy(one("granularity"), one("on-conflict"))
	if err != nil {
		return nil, err
	}
	take := map[string]string{}
	for _, side := range []string{spec.TakeSource, spec.TakeTarget} {
		for _, partition := range argument(d, "take-"+side) {
			take["p="+partition] = side
		}
	}
	var base []*manifest.File
	for _, word := range slices.Concat(inputOf(d, "base")...) {
		base = append(base, fileOf(t, word, 1))
	}
	files := &conflict.Files{FormatVersion: 2}
	source := replay(t, &files.Source, base, inputOf(d, "source"))
	target := replay(t, &files.Target, base, inputOf(d, "target"))
	files.TargetToSource = diffOf(target, source)
	files.TargetToSource.SharedSequence = 1
	files.Fork.Source, files.Fork.Complete = files.Source.Snapshots, files.Source.Complete

	change, err := conflict.PlanFiles(files, strategy, take)
	words := []string{change.Operation}
	for _, f := range change.Remove {
		words = append(words, "-"+f.Path)
	}
	for _, a := range change.Add {
		words = append(words, fmt.Sprintf("+%s#%d", a.Path, a.Rank))
	}
	return []string{strings.Join(words, " ")}, err
}

var fileNotation = regexp.MustCompile(`^(\w+)(\.pos|\.eq)?@(\w+)(?:\*(\d+))?$`)

func fileOf(t *testing.T, word string, sequence int64) *manifest.File {
	parts := fileNotation.FindStringSubmatch(word)
	require.NotNil(t, parts, word)
	rows, err := strconv.ParseInt(cmp.Or(parts[4], "1"), 10, 64)
	require.NoError(t, err)
	partition := (&manifest.Spec{ID: 1, Fields: []manifest.PartitionField{{Name: "p"}}}).Partition(parts[3])
	partition.Spec.Fields[0].Source.Family = "string"
	if parts[3] == "all" {
		partition = (&manifest.Spec{}).Partition()
	}
	content := map[string]manifest.Content{".pos": manifest.PositionDeletes, ".eq": manifest.EqualityDeletes}[parts[2]]
	return &manifest.File{
		Path: parts[1] + parts[2], Content: content, Partition: partition, Rows: rows, Sequence: sequence,
	}
}

// replay fills in a side from its lines, and returns its live files.
func replay(t *testing.T, side *conflict.Side, base []*manifest.File, lines [][]string) []*manifest.File {
	live := base
	side.Complete, side.SameEpoch = true, true
	for i, words := range lines {
		switch operation := words[0]; operation {
		case "expire":
			side.Snapshots, side.Complete = nil, false
		case "restore":
			side.Rewound, side.SameEpoch = true, false
		default:
			next := slices.DeleteFunc(slices.Clone(live), func(f *manifest.File) bool {
				return slices.Contains(words, "-"+f.Path)
			})
			for _, word := range words {
				if added, isAdded := strings.CutPrefix(word, "+"); isAdded {
					next = append(next, fileOf(t, added, int64(2+i)))
				}
			}
			snapshot := (&iceberg.Snapshot{}).WithSummary(map[string]string{"operation": operation})
			side.Snapshots = append(side.Snapshots, iceberg.SnapshotDiff{Snapshot: snapshot, Diff: diffOf(live, next)})
			side.SameEpoch = side.SameEpoch && (operation == iceberg.OperationAppend || operation == iceberg.OperationReplace)
			live = next
		}
	}
	side.FromBase = diffOf(base, live)
	return live
}

func diffOf(from, to []*manifest.File) manifest.Diff {
	without := func(files, others []*manifest.File) []*manifest.File {
		return slices.DeleteFunc(slices.Clone(files), func(f *manifest.File) bool { return slices.Contains(others, f) })
	}
	hadDeletes := slices.ContainsFunc(from, func(f *manifest.File) bool { return !f.IsData() })
	return manifest.Diff{Added: without(to, from), Removed: without(from, to), HadDeletes: hadDeletes}
}
