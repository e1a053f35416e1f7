package scan

import (
	"fmt"
	"math"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	engine "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/value"
)

func TestPartitionsAndBoundsOfEveryType(t *testing.T) {
	for column, c := range typedColumns() {
		t.Run(c.kind, func(t *testing.T) {
			table := newTypedTable(t, map[int]string{column: "identity"})
			var files []icebergo.DataFile
			for index := null; index < len(c.values); index++ {
				row := make(typedRow, len(table.columns))
				row[column] = index
				files = append(files, table.dataFile([]typedRow{row}, true))
			}
			table.commit(files)
			plan := table.plan(fmt.Sprintf(`{"stats-fields": [%q]}`, c.name))
			standard, hex := table.page(plan, Standard).FileTasks, table.page(plan, HexBounds).FileTasks

			require.Equal(t, "[null]", encode(t, standard[0].DataFile.Partition))
			require.NotContains(t, encode(t, standard[0]), "bounds")
			for index, value := range c.values {
				file := standard[index+1].DataFile
				require.Equal(t, "["+value+"]", encode(t, file.Partition))
				require.Equal(t, fmt.Sprintf(`{"keys":[%d],"values":[%s]}`, column+1, value), encode(t, file.UpperBounds))
				require.Equal(t, fmt.Sprintf(`{"keys":[%d],"values":[1]}`, column+1), encode(t, file.ValueCounts))
				require.Equal(t, []any{upperHex(table.binary(column, index))}, hex[index+1].DataFile.LowerBounds.Values)
			}
			require.NotContains(t, encode(t, table.pages(`{}`)), "keys")
		})
	}
}

func TestValuesAtTheEdgesOfJSON(t *testing.T) {
	require.Equal(t, "NaN", value.TypeNamed("float").ToJSON(math.NaN()))
	require.Equal(t, "-Infinity", value.TypeNamed("double").ToJSON(math.Inf(-1)))
	require.Equal(t, "+10000-01-01", value.TypeNamed("date").ToJSON(int64(2932897)))
	require.Equal(t, "1970-01-02", value.TransformNamed("day").ResultType(value.TypeNamed("timestamp")).ToJSON(int64(1)))
}

func TestJavaGetsNoPartitionValueOfADroppedColumn(t *testing.T) {
	f := newFixture(t, engine.Definition(2, "month"))
	f.do(appendIDs(7, 1), engine.PartitionBy(), engine.DropColumn("month"))
	require.Equal(t, []any{int64(7)}, f.page(f.plan(`{}`), Standard).FileTasks[0].DataFile.Partition)
	require.Equal(t, []any{nil}, f.page(f.plan(`{}`), Java).FileTasks[0].DataFile.Partition)
}
