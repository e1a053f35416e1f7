package iceberg

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

// fuzzDocuments seeds a target with the samples, and with every way to swap
// one of their values for an awkward one. Plain go test runs all the seeds.
func fuzzDocuments(f *testing.F, check func(*testing.T, []byte), samples ...string) {
	for _, sample := range samples {
		f.Add([]byte(sample))
		for _, variant := range awkwardVariants(f, sample) {
			f.Add(variant)
		}
	}
	f.Fuzz(check)
}

func awkwardVariants(t testing.TB, sample string) (variants [][]byte) {
	root := []any{jsonTree(t, []byte(sample))}
	var visit func(value any, set func(any))
	visit = func(value any, set func(any)) {
		for _, awkward := range []string{`null`, `-1`, `0`, `2147483647`, `9223372036854775807`, `""`, `"x"`, `[]`, `{}`} {
			set(json.RawMessage(awkward))
			variant, err := json.Marshal(root[0])
			require.NoError(t, err)
			variants = append(variants, variant)
		}
		set(value)
		switch value := value.(type) {
		case []any:
			for i := range value {
				visit(value[i], func(v any) { value[i] = v })
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit(value[key], func(v any) { value[key] = v })
			}
		}
	}
	visit(root[0], func(v any) { root[0] = v })
	return variants
}

// isAccepted fails the test on an error that is not the client's fault.
func isAccepted(t *testing.T, err error) bool {
	t.Helper()
	if err != nil {
		require.Contains(t, []fault.Kind{fault.BadRequest, fault.IllegalArgument, fault.CommitFailed}, fault.KindOf(err), err)
	}
	return err == nil
}

// isJSONList tells what encoding/json hands on to the decoder of the list's elements.
func isJSONList(data []byte) bool { return json.Unmarshal(data, new([]json.RawMessage)) == nil }

func FuzzParseTable(f *testing.F) {
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		if table, err := ParseTable(data); isAccepted(t, err) {
			requireTableReadsBack(t, table)
			afterUpdates(t, table, `{"action":"set-properties","updates":{"can":"commit"}}`)
		}
	}, sampleTableJSON, sampleOldTableJSON)
}

func FuzzTableUpdates(f *testing.F) {
	base := parsedTable(f, sampleTableJSON)
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		if !isJSONList(data) {
			isAccepted(t, new(TableUpdate).UnmarshalJSON(data))
			return
		}
		for _, edit := range []*TableEdit{base.Edit(), NewTableEdit()} {
			if table, err := commitUpdates(edit, string(data), sampleNow()); isAccepted(t, err) {
				requireTableReadsBack(t, table)
			}
		}
	}, sampleUpdatesJSON)
}

func FuzzTableRequirement(f *testing.F) {
	base := parsedTable(f, sampleTableJSON)
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		var requirement TableRequirement
		if isAccepted(t, requirement.UnmarshalJSON(data)) {
			isAccepted(t, requirement.Check(base))
			require.Equal(t, requirement.Type == "assert-create", isAccepted(t, requirement.Check(nil)))
		}
	}, `{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":3}`, `{"type":"assert-create"}`)
}

func FuzzParseView(f *testing.F) {
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		if view, err := ParseView(data); isAccepted(t, err) {
			again := parsedView(t, string(view.JSON()))
			require.Equal(t, view.JSON(), again.JSON())
			require.Equal(t, view.SQL(), again.SQL())
		}
	}, sampleViewJSON)
}

func FuzzViewUpdates(f *testing.F) {
	base := parsedView(f, sampleViewJSON)
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		if !isJSONList(data) {
			isAccepted(t, new(ViewUpdate).UnmarshalJSON(data))
		} else if view, err := commitViewUpdates(base, string(data)); isAccepted(t, err) {
			require.Equal(t, view.JSON(), parsedView(t, string(view.JSON())).JSON())
		}
	}, `[{"action":"add-schema","schema":`+oneFieldSchema("int", "")+`},`+replaceViewUpdates("select 2", "spark")+`,
		{"action":"set-properties","updates":{"version.history.num-entries":"1"}},
			{"action":"remove-properties","removals":["a"]},
		{"action":"set-location","location":"s3://lake/w"}]`)
}

func FuzzParseFunction(f *testing.F) {
	fuzzDocuments(f, func(t *testing.T, data []byte) {
		if function, err := ParseFunction(data); isAccepted(t, err) {
			again, err := ParseFunction(function.JSON())
			require.NoError(t, err)
			require.Equal(t, function, again)
		}
	}, sampleFunctionJSON)
}
