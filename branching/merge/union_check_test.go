package merge_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

var (
	keyedByID = sim.SetProperty(rows.KeyProperty, "id")
	unchecked = spec.MergeOptions{OnConflict: spec.OnConflictUnionAll}
)

func valued(month int32, value int64, ids ...int64) sim.Operation {
	rows := sim.Rows(month, ids...)
	for i := range rows {
		rows[i].Value = value
	}
	return sim.Append(rows...)
}

func (l *lake) dataFiles() (paths []string) {
	l.OK(filepath.WalkDir(l.Folder, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".parquet" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// hideDataFiles makes it an error to open any data file that is there now, until they are put back.
func (l *lake) hideDataFiles() (putBack func()) {
	paths := l.dataFiles()
	require.NotEmpty(l.T, paths)
	for _, path := range paths {
		l.OK(os.Rename(path, path+".hidden"))
	}
	return func() {
		for _, path := range paths {
			l.OK(os.Rename(path+".hidden", path))
		}
	}
}

// mergeWhile calls meanwhile after each attempt of a merge of dev into main is prepared.
func (l *lake) mergeWhile(options spec.MergeOptions, meanwhile func(attempt int)) (*spec.Outcome, error) {
	attempts := 0
	return l.MergeWith(l.Ctx, "main", spec.MergeRequest{Source: "dev", MergeOptions: options}, &merge.Hooks{
		Check: func(_, _ *store.Ref, _ *spec.Outcome) error {
			meanwhile(attempts)
			attempts++
			return nil
		},
		InTx: func(*store.Tx) error { return nil },
	})
}

func TestAUnionRefusesWhatBothSidesBrought(t *testing.T) {
	t.Parallel()
	add := laketest.AddIn
	for _, c := range []struct {
		name         string
		before, one  ops
		other        ops
		reason, hint string
		count        int64
	}{
		{"one load twice", nil, ops{add(3, 5, 6)}, ops{add(3, 5, 6)}, spec.ReasonDuplicateRows, spec.GranularityRow, 2},
		{"one row of two loads", nil, ops{add(1, 5, 6)}, ops{add(1, 6, 7)}, spec.ReasonDuplicateRows, "", 1},
		{"a compacted load", nil, ops{add(1, 5, 6), compact}, ops{add(1, 6, 7)}, spec.ReasonDuplicateRows, "", 1},
		{
			"loads without statistics", nil, ops{add(1, 5, 6).WithoutStatistics()}, ops{add(1, 6, 7).WithoutStatistics()},
			spec.ReasonDuplicateRows, "", 1,
		},
		{"one key", ops{keyedByID}, ops{valued(1, 7, 5)}, ops{valued(1, 8, 5)}, spec.ReasonDuplicateKeys, "", 1},
		{"one key in two partitions", ops{keyedByID}, ops{add(1, 5)}, ops{add(2, 5)}, spec.ReasonDuplicateKeys, "", 1},
		{"a key that one side declares", nil, ops{keyedByID, add(1, 5)}, ops{add(2, 5)}, spec.ReasonDuplicateKeys, "", 1},
		{
			"one row with a key", ops{keyedByID}, ops{add(1, 5, 6)}, ops{add(1, 6, 7)},
			spec.ReasonDuplicateKeys, spec.GranularityRow, 1,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, source, target string) {
				l := forked(t, 2, c.before...)
				l.Write("main", c.one...)
				l.Write("dev", c.other...)
				for _, options := range []spec.MergeOptions{byDefault, partitionOrUnion} {
					found := l.merge(source, target, options).conflictsAs(c.reason)
					require.Equal(t, c.count, found.Count)
					require.Len(t, found.Rows, int(c.count))
					require.Equal(t, c.hint, found.TryGranularity)
				}
				l.fastForward(target, source, byDefault).conflictsAs(c.reason)
				both := len(l.IDs(source)) + len(l.IDs(target)) - 4
				l.merge(source, target, unchecked).succeeds()
				require.Len(t, l.IDs(target), both)
			})
		})
	}
}

func TestOverwritesOfTwoPartitionsMayNotBringOneKey(t *testing.T) {
	l := forked(t, 2, keyedByID)
	l.Write("main", laketest.Overwrite(1, 1, 9))
	l.Write("dev", laketest.Overwrite(2, 3, 9))
	found := l.merge("dev", "main", partitionOrFail).conflictsAs(spec.ReasonDuplicateKeys)
	require.Equal(t, []string{"month"}, found.Rows[0].Columns)
	require.JSONEq(t, "9", string(found.Rows[0].Key["id"]))
}

func TestARowThatASideOnlyRewroteIsNoDuplicate(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", laketest.AddIn(1, 9), compact)
		l.Write("dev", laketest.AddIn(1, 1))
		l.merge(source, target, byDefault).gives(1, 1, 2, 3, 4, 9)
	})
}

func TestAUnionWhoseBoundsAreApartOpensNoDataFile(t *testing.T) {
	for name, c := range map[string]struct{ before, one, other ops }{
		"in the key":         {ops{keyedByID}, ops{valued(1, 7, 5, 6), valued(1, 7, 20)}, ops{valued(1, 7, 10, 11)}},
		"in any column":      {nil, ops{valued(1, 7, 5, 6)}, ops{valued(1, 8, 5, 6)}},
		"in the partition":   {nil, ops{valued(1, 7, 5).WithoutStatistics()}, ops{valued(2, 7, 5).WithoutStatistics()}},
		"after a compaction": {ops{keyedByID}, ops{valued(1, 7, 5), compact}, ops{valued(1, 7, 6)}},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, source, target string) {
				l := forked(t, 2, c.before...)
				l.Write("main", c.one...)
				l.Write("dev", c.other...)
				// The limit counts every file that would be opened.
				l.RowWorkLimit = 0
				defer l.hideDataFiles()()
				require.Empty(t, l.merge(source, target, byDefault).succeeds().Warnings)
			})
		})
	}
}

func TestAUnionThatCannotBeCheckedIsRefused(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5, 7))
	l.Write("dev", laketest.AddIn(1, 6, 8))
	const wayOn = "--on-conflict union-all"

	noSuchKey := l.merge("dev", "main", spec.MergeOptions{Key: []string{"nr"}})
	noSuchKey.fails(fault.BadRequest)
	require.ErrorContains(t, noSuchKey.err, `sales.orders: key: the table has no column "nr"`)

	for _, path := range l.dataFiles() {
		data, err := os.ReadFile(path)
		l.OK(err)
		l.OK(os.WriteFile(path, make([]byte, len(data)), 0o600))
	}
	corrupt := l.merge("dev", "main", byDefault).clashes()
	require.Contains(t, corrupt.Message, "is corrupt")
	require.Contains(t, corrupt.Message, wayOn)

	l.RowWorkLimit = 100
	tooLarge := l.merge("dev", "main", byDefault)
	tooLarge.fails(fault.TooLarge)
	require.ErrorContains(t, tooLarge.err, wayOn)
	l.merge("dev", "main", unchecked).succeeds()
}

func TestTwoLoadsThatBeginOnePartitionMayBeARerun(t *testing.T) {
	for _, c := range []struct {
		before   ops
		month    int32
		options  spec.MergeOptions
		warnings []string
	}{
		{nil, 3, byDefault, []string{spec.WarningPossibleRerun}},
		{nil, 3, rowByRow, []string{spec.WarningPossibleRerun}},
		{nil, 1, byDefault, nil},
		{nil, 3, unchecked, nil},
		{ops{keyedByID}, 3, byDefault, nil},
	} {
		l := forked(t, 2, c.before...)
		l.Write("main", laketest.AddIn(c.month, 5))
		l.Write("dev", laketest.AddIn(c.month, 6))
		outcome := l.merge("dev", "main", c.options).gives(1, 2, 3, 4, 5, 6)
		require.Equal(t, c.warnings, warningCodes(outcome))
		for _, warning := range outcome.Warnings {
			require.Contains(t, warning.Message, "month=3")
			require.Contains(t, warning.Message, rows.KeyProperty)
		}
	}
}

func TestAUnionChecksWhatAStreamAppendsMeanwhile(t *testing.T) {
	for appended, conflicts := range map[int64]bool{7: false, 8: true} {
		l := forked(t, 2, keyedByID)
		l.Write("main", laketest.AddIn(1, 5, 9))
		l.Write("dev", laketest.AddIn(1, 6, 8))
		var putBack func()
		_, err := l.mergeWhile(byDefault, func(attempt int) {
			if attempt == 0 {
				putBack = l.hideDataFiles()
				l.Replica().Write("main", laketest.AddIn(1, appended))
			}
		})
		putBack()
		if conflicts {
			require.ErrorIs(t, err, fault.MergeConflict)
			continue
		}
		l.OK(err)
		l.RequireRows("main", 1, 2, 3, 4, 5, 6, 7, 8, 9)
	}
}
