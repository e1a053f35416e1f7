package iceberg

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNullAndTheWordNullAreNamedApart(t *testing.T) {
	spec := &PartitionSpec{Fields: []PartitionField{{FieldID: 1000, Name: "region", Transform: "identity"}}}
	for value, name := range map[any]string{nil: "region=null", "null": "region=%6Eull", "%6Eull": "region=%256Eull"} {
		require.Equal(t, name, partitionOf(spec, map[int]any{1000: value}, map[string]*Partition{}).String())
	}
}
