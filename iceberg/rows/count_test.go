package rows

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const fiveRows = `[{"id": 0}, {"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}]`

func (t table) count() Count {
	t.f.Helper()
	size, err := NewCounter(t.f.files).Size(t.f.Context(), t.meta)
	require.NoError(t.f, err)
	return size.Count
}

func TestCountsAreExactAfterPositionDeletesAndVectors(t *testing.T) {
	empty := newFixture(t).create("1 id long")
	a, b := empty.data(fiveRows), empty.data(fiveRows)
	base := empty.add(a, b)
	byFile, byVector := base.add(base.positionDeletes(a, 0, 1)), base.add(base.vector(a, 0, 1))
	for name, c := range map[string]struct {
		from, to   table
		came, left int64
	}{
		"a first append":               {empty, base, 10, 0},
		"a delete file":                {base, byFile, 0, 2},
		"a vector":                     {base, byVector, 0, 2},
		"a delete undone":              {byFile, base, 2, 0},
		"a position in two files":      {byFile, byFile.add(base.positionDeletes(a, 1, 2)), 0, 1},
		"a position twice in a file":   {base, base.add(base.positionDeletes(a, 3, 3)), 0, 1},
		"a position past the end":      {base, base.add(base.positionDeletes(a, 4, 5, 99)), 0, 1},
		"a dangling delete file":       {byFile, byFile.replace(entries(a)), 0, 3},
		"a dangling vector":            {byVector, byVector.replace(entries(a)), 0, 3},
		"a vector over delete files":   {byFile, byFile.add(base.vector(a, 0, 1, 4)), 0, 1},
		"other rows deleted instead":   {byFile, base.add(base.vector(a, 1, 2, 3)), 1, 2},
		"an update":                    {base, base.add(base.positionDeletes(b, 0), base.data(`[{"id": 9}]`)), 1, 1},
		"a new file with deleted rows": {empty, byFile, 8, 0},
	} {
		require.Equal(t, Count{Rows: int64(len(c.to.rows("")))}, c.to.count(), name)
		turnover, err := NewCounter(empty.f.files).Turnover(t.Context(), c.from.meta, c.to.meta)
		require.NoError(t, err, name)
		require.Equal(t, Turnover{Count{Rows: c.came}, Count{Rows: c.left}}, turnover, name)
	}
}

func TestOnlyEqualityDeletesThatApplyLeaveABound(t *testing.T) {
	empty := newFixture(t).create("1 id long")
	a := empty.data(fiveRows)
	deleted := empty.add(a).add(empty.equalityDeletes(1, `[{"id": 1}]`), empty.positionDeletes(a, 0))
	require.Equal(t, Count{Rows: 4, AtMost: true}, deleted.count())

	appended := deleted.add(empty.data(`[{"id": 7}]`))
	turnover, err := NewCounter(empty.f.files).Turnover(t.Context(), deleted.meta, appended.meta)
	require.NoError(t, err)
	require.Equal(t, Turnover{Came: Count{Rows: 1}}, turnover)
	require.Equal(t, Count{Rows: 1}, appended.replace(entries(a)).count())
}

func TestCountingOpensNoDataFileNoVectorAndNoDeleteFileTwice(t *testing.T) {
	f := newFixture(t)
	empty := f.create("1 id long")
	a, b, c := empty.data(fiveRows), empty.data(fiveRows), empty.data(fiveRows)
	vector, deletes := empty.vector(a, 1), empty.positionDeletes(b, 1, 2)
	first := empty.add(a, b).add(vector, deletes)
	f.remove(a, b, c, vector)
	require.Equal(t, Count{Rows: 7}, first.count())

	f.remove(deletes)
	require.Equal(t, Count{Rows: 12}, first.add(c).count())
}

func TestADeleteFileThatCannotBeOpenedCountsOnlyIfItNamesOneFile(t *testing.T) {
	empty := newFixture(t).create("1 id long")
	a := empty.data(fiveRows)
	with := func(referenced string) table {
		deletes := empty.positionDeletes(a, 1, 2)
		deletes.Format, deletes.ReferencedFile = "ORC", referenced
		return empty.add(a, deletes)
	}
	require.Equal(t, Count{Rows: 3}, with(a.Path).count())
	_, err := NewCounter(empty.f.files).Size(t.Context(), with("").meta)
	require.ErrorContains(t, err, "reads only Parquet")
}
