package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func TestParsePlannedWrite(t *testing.T) {
	const filter = `{"type":"eq","term":"at","value":"a=b:c"}`
	for text, want := range map[string]plannedWrite{
		"sales.orders:overwrite":       {[]string{"sales", "orders"}, spec.PlannedWrite{Operation: "overwrite"}},
		"t:append:bytes=2GB":           {[]string{"t"}, spec.PlannedWrite{Operation: "append", Bytes: new(int64(2e9))}},
		"t:append:bytes=1,5GB":         {[]string{"t"}, spec.PlannedWrite{Operation: "append", Bytes: new(int64(1.5e9))}},
		"t : append : rows = 1,000":    {[]string{"t"}, spec.PlannedWrite{Operation: "append", Rows: new(int64(1000))}},
		"t:compact:fraction=25%":       {[]string{"t"}, spec.PlannedWrite{Operation: "compact", Fraction: new(0.25)}},
		"t:append:bytes=1.5 KiB":       {[]string{"t"}, spec.PlannedWrite{Operation: "append", Bytes: new(int64(1536))}},
		`s."a:""b":append:rows=0`:      {[]string{"s", `a:"b`}, spec.PlannedWrite{Operation: "append", Rows: new(int64(0))}},
		"`a:\"b`:compact:fraction=0.5": {[]string{`a:"b`}, spec.PlannedWrite{Operation: "compact", Fraction: new(0.5)}},
		"t:delete:filter=" + filter:    {[]string{"t"}, spec.PlannedWrite{Operation: "delete", Filter: []byte(filter)}},
	} {
		got, err := parsePlannedWrite(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"", "t", ":append", `"t:append`, "t:", "t:insert", "t:append:", "t:append:2GB", "t:append:bytes=",
		"t:append:bytes=-1",
		"t:append:bytes=10EB", "t:append:rows=1.5", "t:append:rows=1:bytes=1", "t:append:fraction=NaN",
		"t:append:fraction=inf",
		"t:delete:filter=month=3", "t:append:bytes=1,500GB",
	} {
		_, err := parsePlannedWrite(text)
		require.Error(t, err, text)
	}
}
