package conflict_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
)

func mergeMetadata(t *testing.T, d *datadriven.TestData) ([]string, error) {
	definition := sim.Definition(2, "month")
	definition.Location = "file:///orders"
	created, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	alter := func(table *iceberg.Table, side string) *iceberg.Table {
		for _, words := range inputOf(d, side) {
			table, err = sim.NewEngine().Apply(table, operationOf(t, words))
			require.NoError(t, err, d.Pos)
		}
		return table
	}
	base := alter(created, "base")

	merged, err := conflict.MergeMetadata(conflict.Versions{
		Base: base, Source: alter(base, "source"), Target: alter(base, "target"),
	}, true, d.HasArg("by-row"))
	if err != nil {
		return nil, err
	}
	var columns, fields []string
	for _, c := range merged.Schema().Columns() {
		columns = append(columns, c.Name+":"+c.Type)
		if d.HasArg("by-row") && c.ID > base.LastColumnID {
			columns[len(columns)-1] += fmt.Sprint("#", c.ID)
		}
	}
	for _, f := range merged.SpecByID(merged.DefaultSpecID).Fields {
		fields = append(fields, f.Name)
	}
	lines := []string{
		fmt.Sprintf("v%d %s by %s", merged.FormatVersion, strings.Join(columns, " "), strings.Join(fields, " ")),
	}
	for _, key := range argument(d, "show") {
		lines = append(lines, key+"="+merged.Properties[key])
	}
	return lines, nil
}

func operationOf(t *testing.T, words []string) sim.Operation {
	switch args := words[1:]; words[0] {
	case "set":
		return sim.SetProperty(args[0], args[1])
	case "unset":
		return sim.RemoveProperty(args[0])
	case "add-column", "add-required-column":
		return sim.AddColumn(args[0], args[1], words[0] == "add-required-column")
	case "drop-column":
		return sim.DropColumn(args[0])
	case "rename-column":
		return sim.AlterColumn(args[0], "name", args[1])
	case "retype-column":
		return sim.AlterColumn(args[0], "type", args[1])
	case "partition-by":
		return sim.PartitionBy(args...)
	case "sort-by":
		return sim.SortBy(args[0])
	}
	require.Equal(t, "upgrade", words[0])
	version, err := strconv.Atoi(words[1])
	require.NoError(t, err)
	return sim.Upgrade(version)
}
