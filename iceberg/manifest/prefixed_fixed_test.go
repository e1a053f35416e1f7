package manifest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJavasFixedValuesAreReadWithOrWithoutALength(t *testing.T) {
	fixed := object{"type": "fixed", "name": "fixed_3", "size": 3}
	declared, err := json.Marshal(leastSchema(optional(1000, "p", fixed)))
	require.NoError(t, err)
	spec := specOf(field("p", "identity", "fixed[3]"))

	// The last two begin with what could be a length.
	for _, want := range []string{"\xff\x00\xfe", "\x04ab", "\x06ab"} {
		for _, stored := range []any{fixed, "bytes"} {
			var h header
			file := foreignFile(t, leastSchema(optional(1000, "p", stored)), nil, leastRow("a", row{"p": []byte(want)}))
			blocks, err := headerSchema.Decode(file, &h)
			require.NoError(t, err)
			h.Meta["avro.schema"], h.Meta["iceberg.schema"] = declared, []byte("{}")
			start, err := headerSchema.Encode(&h)
			require.NoError(t, err)
			file = bytes.Join([][]byte{start, blocks}, nil)

			entries, err := readAll(file, &Manifest{}, spec)

			require.NoError(t, err)
			require.Equal(t, spec.Partition(want).Key, entries[0].Partition.Key)
			for e, err := range Read(file, &Manifest{}, nil, Paths) {
				require.NoError(t, err)
				require.EqualValues(t, 9, e.Bytes)
			}
		}
	}
}
