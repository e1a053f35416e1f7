package conflict_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/conflict"
)

var actionNames = map[conflict.RowAction]string{
	conflict.TakeRow: "the source's", conflict.KeepRow: "the target's", conflict.MergeRow: "both",
	conflict.RowsDiffer: "conflict: changed two ways", conflict.Duplicated: "conflict: duplicate",
}

func mergeKey(_ *testing.T, d *datadriven.TestData) ([]string, error) {
	cells := func(side string) []string { return slices.Concat(inputOf(d, side)...) }
	version := func(side string) conflict.KeyedRow[string] {
		return conflict.KeyedRow[string]{Count: len(inputOf(d, side)), Hash: strings.Join(cells(side), " ")}
	}
	action := conflict.ChooseRow(version("base"), version("source"), version("target"))
	if action != conflict.MergeRow {
		return []string{actionNames[action]}, nil
	}
	merged := cells("source")
	fromTarget, merges := conflict.MergeCells(cells("base"), merged, cells("target"))
	if !merges {
		return []string{actionNames[conflict.RowsDiffer]}, nil
	}
	for _, column := range fromTarget {
		merged[column] = cells("target")[column]
	}
	return []string{strings.Join(merged, " ")}, nil
}

func mergeCounts(t *testing.T, d *datadriven.TestData) ([]string, error) {
	gainOf := func(side string) int {
		gain, err := strconv.Atoi(argument(d, side)[0])
		require.NoError(t, err, d.Pos)
		return gain
	}
	deltas := conflict.Deltas{Equal: d.HasArg("equal-deltas"), OnlyRemove: d.HasArg("only-remove")}
	gain, action := conflict.MergeCounts(gainOf("source"), gainOf("target"), deltas)
	return []string{fmt.Sprintf("%+d, %s", gain, actionNames[action])}, nil
}
