package entry

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

var table = &Entry{
	Kind: spec.KindTable, UUID: "u", MetadataLocation: "m", Rows: 5, Bytes: 300, Epochs: Epochs{1, 2, 3, 4},
}

const storedTable = "\x01\x02\x01u\x01m" +
	"\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02" +
	"\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x04" +
	"\x05\xac\x02"

func storedForms() map[string]*Entry {
	written, emptied := *table, *table
	written.SchemaOnly = true
	emptied.SchemaOnly, emptied.Original = true, table
	return map[string]*Entry{
		"":                                 nil,
		"\x01\x01\x01a\x011\x01b\x00":      {Kind: spec.KindNamespace, Properties: map[string]string{"b": "", "a": "1"}},
		"\x01\x03\x01u\x01m":               {Kind: spec.KindView, UUID: "u", MetadataLocation: "m"},
		"\x01\x04\x01u\x01m":               {Kind: spec.KindFunction, UUID: "u", MetadataLocation: "m"},
		storedTable:                        table,
		storedTable + "\x00":               &written,
		storedTable + "\x29" + storedTable: &emptied,
	}
}

// A new form here is a new storage format, which needs a version and a migration.
func TestStoredFormatIsPinned(t *testing.T) {
	for stored, e := range storedForms() {
		require.Equal(t, stored, e.Encode())
		decoded, err := Decode(stored)
		require.NoError(t, err)
		require.Equal(t, e, decoded)
	}
	key, err := Relations.Key(spec.Identifier{Namespace: spec.Namespace{"a", "b"}, Name: "t"})
	require.NoError(t, err)
	require.Equal(t, Key("a\x01b\x01\x00rt"), key)
}

func TestChildrenSortTogetherAfterTheirNamespace(t *testing.T) {
	namespace := func(levels ...string) Key { return namespaceKey(levels) }
	relation := func(name string, levels ...string) Key { return Key(Relations.In(levels) + name) }
	keys := []Key{
		namespace("a"), namespace("a b"), namespace("a", "x"), namespace("a", "y"),
		relation("t", "a"), relation("z", "a"), relation("t", "a", "x"), relation("t", "a b"),
	}
	require.True(t, slices.IsSorted(keys))
	require.Equal(t, namespace("a", "x"), relation("t", "a", "x").Parent())
	require.Equal(t, Key(""), namespace("a").Parent())
	require.Equal(t, spec.Identifier{Namespace: spec.Namespace{"a", "x"}}, namespace("a", "x").Identifier())
}

func TestNamesThatCannotBeStoredAreRefused(t *testing.T) {
	for _, name := range []string{"", " ", "a\x00b", "a\x01", "a\x1f", "\xff", strings.Repeat("x", 256)} {
		_, err := Relations.Key(spec.Identifier{Namespace: spec.Namespace{"n"}, Name: name})
		require.ErrorIs(t, err, fault.BadRequest, "%q", name)
		_, err = NamespaceKey(spec.Namespace{"n", name})
		require.ErrorIs(t, err, fault.BadRequest, "%q", name)
	}
}

func TestEachImpactDrawsTheTokensAboveIt(t *testing.T) {
	for kind := range NewDefinition + 1 {
		after := table.After(kind)
		require.Equal(t,
			[]bool{kind >= NewRevision, kind >= NewRowEpoch, kind >= NewLineage, kind >= NewDefinition},
			[]bool{after.Revision != 1, after.RowEpoch != 2, after.Lineage != 3, after.Definition != 4})
	}
}

func FuzzDecode(f *testing.F) {
	for stored := range storedForms() {
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		e, err := Decode(stored)
		if err != nil {
			return
		}
		again, err := Decode(e.Encode())
		require.NoError(t, err)
		require.Equal(t, e, again)
	})
}
