//go:build conformance

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/catalogtest"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func TestIcebergGoCatalogSuite(t *testing.T) {
	for _, ref := range []string{"main", etl} {
		t.Run(ref, func(t *testing.T) {
			catalogtest.RunCatalogTests(t, catalogtest.Config{
				SupportsNamespaceProperties: true,
				NewCatalog: func(t *testing.T) catalog.Catalog {
					s := startServer(t, t.TempDir())
					createETL(t, s)
					return s.catalog(t, ref)
				},
			})
		})
	}
}

func TestIcebergGoWritesOnABranchAndReadsTheUnion(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run("v"+version, func(t *testing.T) {
			s := newSalesLake(t, catalog.WithProperties(iceberg.Properties{"format-version": version}))
			appendOrders(t, s, etl, 2, 3)
			appendOrders(t, s, "main", 4)
			require.Equal(t, []int64{1, 2, 3}, readOrders(t, s, etl))
			require.Equal(t, []int64{1, 4}, readOrders(t, s, "main"))

			mergeETL(t, s, spec.MergeOptions{})
			appendOrders(t, s, "main", 5)

			require.Equal(t, []int64{1, 2, 3, 4, 5}, readOrders(t, s, "main"))
			if version == "3" {
				rowIDs := column(t, loadOrders(t, s, "main").Scan(table.WithRowLineage()), "_row_id")
				require.Len(t, slices.Compact(rowIDs), 5)
			}
		})
	}
}

func TestIcebergGoDeleteFilesMergeByPartition(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		t.Run("v"+version, func(t *testing.T) {
			s := newSalesLake(t, byTens(version)...)
			appendOrders(t, s, etl, 2, 3, 12, 13)
			mergeETL(t, s, spec.MergeOptions{})
			deleteOrder(t, s, etl, 2)
			deleteOrder(t, s, "main", 12)

			mergeETL(t, s, spec.MergeOptions{Granularity: spec.GranularityPartition})

			require.Equal(t, []int64{1, 3, 13}, readOrders(t, s, "main"))
			require.Equal(t, "2", loadOrders(t, s, "main").CurrentSnapshot().Summary.Properties["total-delete-files"])
		})
	}
}

func TestIcebergGoGetsItsOwnPlanFromTheServer(t *testing.T) {
	id := iceberg.Reference("id")
	filters := []iceberg.BooleanExpression{
		iceberg.AlwaysTrue{},
		iceberg.LessThan(id, int64(10)),
		iceberg.IsIn(id, int64(3), int64(25)),
		iceberg.NewNot(iceberg.LessThan(id, int64(13))),
	}
	for _, version := range []string{"2", "3"} {
		s := newSalesLake(t, byTens(version)...)
		appendOrders(t, s, etl, 2, 3, 12, 13, 25)
		deleteOrder(t, s, etl, 2)
		loaded := loadOrders(t, s, etl)

		for _, filter := range filters {
			t.Run(fmt.Sprintf("v%s %s", version, filter), func(t *testing.T) {
				scan := func(mode table.ScanPlanningMode) *table.Scan {
					return loaded.Scan(table.WithRowFilter(filter), table.WithScanPlanningMode(mode))
				}
				local, remote := scan(table.ScanPlanningLocal), scan(table.ScanPlanningRemote)
				require.Equal(t, plannedFiles(t, local), plannedFiles(t, remote))
				require.Equal(t, column(t, local, "id"), column(t, remote, "id"))
			})
		}
	}
}

// plannedFiles maps each data file to its delete files.
func plannedFiles(t *testing.T, scan *table.Scan) map[string][]string {
	t.Helper()
	tasks, err := scan.PlanFiles(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, tasks)
	files := map[string][]string{}
	for _, task := range tasks {
		var deletes []string
		for _, file := range slices.Concat(task.DeleteFiles, task.EqualityDeleteFiles, task.DeletionVectorFiles) {
			deletes = append(deletes, file.FilePath())
		}
		slices.Sort(deletes)
		files[task.File.FilePath()] = deletes
	}
	return files
}

func TestIcebergGoPagesThroughTablesWithAwkwardNames(t *testing.T) {
	s := newSalesLake(t)
	branch := s.catalog(t, etl)
	// iceberg-go itself refuses a slash, and sends a percent sign unescaped.
	names := []string{"a b", "c+d", "größe"}
	for i := range 40 {
		names = append(names, fmt.Sprint("t", i))
	}
	for _, name := range names {
		_, err := branch.CreateTable(t.Context(), table.Identifier{"sales", name}, idSchema)
		require.NoError(t, err)
	}

	var listed []string
	for identifier, err := range branch.ListTables(t.Context(), sales) {
		require.NoError(t, err)
		_, err = branch.LoadTable(t.Context(), identifier)
		require.NoError(t, err)
		listed = append(listed, identifier[1])
	}
	require.ElementsMatch(t, append(names, "orders"), listed)
}

func TestIcebergGoTransactionIsOneCommitOrNone(t *testing.T) {
	s := newSalesLake(t)
	branch := s.catalog(t, etl)
	refunds := table.Identifier{"sales", "refunds"}
	_, err := branch.CreateTable(t.Context(), refunds, idSchema)
	require.NoError(t, err)
	before, err := s.api.Commit(t.Context(), etl)
	require.NoError(t, err)
	audit := func(mark string, schemaOfRefunds int) error {
		updates := []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"audit": mark})}
		return branch.CommitTransaction(t.Context(), []table.TableCommit{
			{Identifier: orders, Requirements: []table.Requirement{table.AssertCurrentSchemaID(0)}, Updates: updates},
			{
				Identifier: refunds, Requirements: []table.Requirement{table.AssertCurrentSchemaID(schemaOfRefunds)},
				Updates: updates,
			},
		})
	}

	require.NoError(t, audit("landed", 0))
	require.ErrorIs(t, audit("refused", 7), table.ErrCommitFailed)

	after, err := s.api.Commit(t.Context(), etl)
	require.NoError(t, err)
	require.Equal(t, []string{before.Hash}, after.Parents)
	for _, identifier := range []table.Identifier{orders, refunds} {
		loaded, err := branch.LoadTable(t.Context(), identifier)
		require.NoError(t, err)
		require.Equal(t, "landed", loaded.Properties()["audit"])
	}
}

func TestIcebergGoViewReachesMainByMerge(t *testing.T) {
	s := newSalesLake(t)
	const query = "SELECT id FROM orders WHERE id > 1"
	recent := table.Identifier{"sales", "recent"}
	version, err := view.NewVersionFromSQL(1, 0, query, sales)
	require.NoError(t, err)
	_, err = s.catalog(t, etl).CreateView(t.Context(), recent, version, idSchema)
	require.NoError(t, err)
	_, err = s.catalog(t, "main").LoadView(t.Context(), recent)
	require.ErrorIs(t, err, catalog.ErrNoSuchView)

	mergeETL(t, s, spec.MergeOptions{})

	merged, err := s.catalog(t, "main").LoadView(t.Context(), recent)
	require.NoError(t, err)
	require.Equal(t, query, merged.Metadata().CurrentVersion().Representations[0].Sql)
}

func TestIcebergGoOrphanRemovalSparesOtherBranches(t *testing.T) {
	s := newSalesLake(t)
	appendOrders(t, s, etl, 2)
	onMain := loadOrders(t, s, "main")
	// A real orphan shows that the sweep ran.
	orphan := filepath.Join(strings.TrimPrefix(onMain.Location(), "file://"), "orphan.parquet")
	require.NoError(t, os.MkdirAll(filepath.Dir(orphan), 0o700))
	require.NoError(t, os.WriteFile(orphan, nil, 0o600))

	_, err := onMain.DeleteOrphanFiles(t.Context(), table.WithFilesOlderThan(0))

	require.NoError(t, err)
	require.NoFileExists(t, orphan)
	require.Equal(t, []int64{1, 2}, readOrders(t, s, etl))
}
