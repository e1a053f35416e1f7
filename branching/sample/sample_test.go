package sample_test

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/retention/usage"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/branching/sample"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func openSample(t *testing.T) *branching.Lake {
	t.Helper()
	ctx, home := laketest.Context(t), filepath.Join(t.TempDir(), "a folder")
	database, folder := filepath.Join(home, "lake.db"), filepath.Join(home, "warehouse")
	require.NoError(t, sample.Write(ctx, database, folder, time.Now()))
	files, err := warehouse.Open(ctx, folder, nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, files.Close()) })
	rows, err := store.Open(ctx, database)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rows.Close()) })
	lake, err := branching.Open(ctx, rows, tableio.NewFiles(files), time.Now)
	require.NoError(t, err)
	return lake
}

// scan reads every table of a ref with iceberg-go, and returns the lowest amount of an order.
func scan(t *testing.T, lake *branching.Lake, at string) float64 {
	t.Helper()
	entries, err := lake.Entries(laketest.Context(t), at, "", spec.Page{})
	require.NoError(t, err)
	lowest := math.Inf(1)
	for _, e := range entries.Entries {
		if e.Kind != spec.KindTable {
			continue
		}
		opened, err := table.NewFromLocation(t.Context(), []string{e.Identifier.Name}, e.MetadataLocation,
			io.LoadFSFunc(nil, e.MetadataLocation), nil)
		require.NoError(t, err)
		read, err := opened.Scan().ToArrowTable(t.Context())
		require.NoError(t, err)
		require.Equal(t, e.Rows, read.NumRows(), "%s at %s", e.Identifier, at)
		for _, i := range read.Schema().FieldIndices("amount") {
			for _, chunk := range read.Column(i).Data().Chunks() {
				for _, amount := range chunk.(*array.Float64).Float64Values() {
					lowest = min(lowest, amount)
				}
			}
		}
	}
	return lowest
}

func TestTheSampleHoldsWhatTheDemoPromises(t *testing.T) {
	ctx, lake := laketest.Context(t), openSample(t)

	failed, err := runs.New(lake).List(ctx, spec.RunFilter{State: spec.RunFailed}, spec.Page{})
	require.NoError(t, err)
	require.Len(t, failed.Runs, 1)
	require.Equal(t, spec.RuleContracts, failed.Runs[0].Violations[0].Rule)
	require.Negative(t, scan(t, lake, failed.Runs[0].Branch), "the rows that broke the contract are really there")
	require.Positive(t, scan(t, lake, "fix/currency-rounding"))

	_, err = merge.New(lake).Merge(ctx, "main", spec.MergeRequest{Source: "fix/currency-rounding"})
	require.ErrorIs(t, err, fault.MergeConflict)
	outcome, err := merge.New(lake).Merge(ctx, "main", spec.MergeRequest{Source: "etl/late-page-views"})
	require.NoError(t, err)
	require.Equal(t, spec.ResolvedByUnion, outcome.Changes[0].Resolution)
	require.Positive(t, scan(t, lake, "main"))

	archived, err := lake.Branch(ctx, "experiment/attribution")
	require.NoError(t, err)
	require.Equal(t, spec.StateArchived, archived.State)
	idle, err := lake.Branch(ctx, "scratch/sessions")
	require.NoError(t, err)
	require.NotNil(t, idle.RemindedAt)

	reporter := usage.New(lake)
	storage, err := reporter.Storage(ctx, "", spec.Retention{})
	require.NoError(t, err)
	require.Positive(t, storage.ReclaimableBytes)
	verified, err := reporter.Verify(ctx)
	require.NoError(t, err)
	require.Empty(t, verified.Problems)
}
