//go:build conformance

package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

const etl = "etl/log"

var (
	sales  = table.Identifier{"sales"}
	orders = table.Identifier{"sales", "orders"}
	// idSchema is of tables whose rows are bare ids.
	idSchema = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
)

// newSalesLake returns a server whose main has the namespace sales and the table orders, with row 1.
// The branch etl starts there.
func newSalesLake(t *testing.T, options ...catalog.CreateTableOpt) *server {
	t.Helper()
	s := startServer(t, t.TempDir())
	main := s.catalog(t, "main")
	require.NoError(t, main.CreateNamespace(t.Context(), sales, nil))
	_, err := main.CreateTable(t.Context(), orders, idSchema, options...)
	require.NoError(t, err)
	appendOrders(t, s, "main", 1)
	createETL(t, s)
	return s
}

func createETL(t *testing.T, s *server) {
	t.Helper()
	_, _, err := s.api.CreateBranch(t.Context(), spec.CreateBranchRequest{Name: etl})
	require.NoError(t, err)
}

func mergeETL(t *testing.T, s *server, options spec.MergeOptions) {
	t.Helper()
	outcome, err := s.api.Merge(t.Context(), "main", spec.MergeRequest{Source: etl, MergeOptions: options})
	require.NoError(t, err)
	require.Equal(t, spec.StatusApplied, outcome.Status)
}

func loadOrders(t *testing.T, s *server, ref string) *table.Table {
	t.Helper()
	loaded, err := s.catalog(t, ref).LoadTable(t.Context(), orders)
	require.NoError(t, err)
	return loaded
}

func appendOrders(t *testing.T, s *server, ref string, ids ...int64) {
	t.Helper()
	var rows []string
	for _, id := range ids {
		rows = append(rows, fmt.Sprintf(`[{"id": %d}]`, id))
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, rows)
	require.NoError(t, err)
	defer data.Release()
	_, err = loadOrders(t, s, ref).AppendTable(t.Context(), data, int64(len(ids)), nil)
	require.NoError(t, err)
}

// column returns the sorted values of a column of longs.
func column(t *testing.T, scan *table.Scan, name string) []int64 {
	t.Helper()
	data, err := scan.ToArrowTable(t.Context())
	require.NoError(t, err)
	defer data.Release()
	var values []int64
	for _, chunk := range data.Column(data.Schema().FieldIndices(name)[0]).Data().Chunks() {
		require.Zero(t, chunk.NullN())
		values = append(values, chunk.(*array.Int64).Int64Values()...)
	}
	slices.Sort(values)
	return values
}

func readOrders(t *testing.T, s *server, ref string) []int64 {
	t.Helper()
	return column(t, loadOrders(t, s, ref).Scan(), "id")
}

// byTens partitions ids into 0-9, 10-19 and so on, and deletes with delete files.
func byTens(version string) []catalog.CreateTableOpt {
	partitioning := iceberg.NewPartitionSpec(iceberg.PartitionField{
		SourceIDs: []int{1}, FieldID: 1000, Name: "tens", Transform: iceberg.TruncateTransform{Width: 10},
	})
	return []catalog.CreateTableOpt{
		catalog.WithPartitionSpec(&partitioning),
		catalog.WithProperties(iceberg.Properties{"format-version": version, "write.delete.mode": "merge-on-read"}),
	}
}

func deleteOrder(t *testing.T, s *server, ref string, id int64) {
	t.Helper()
	_, err := loadOrders(t, s, ref).Delete(t.Context(), iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	require.NoError(t, err)
}
