package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func TestTotalsShowRowsThatDeletesTookAndMarkABound(t *testing.T) {
	for totals, want := range map[spec.FileTotals]string{
		{Rows: 400}:                   "400 rows",
		{Rows: 400, RowsAtMost: true}: "at most 400 rows",

		{Rows: 1, RowsAtMost: true, Files: 1, Bytes: 9}:    "at most 1 row in 1 file, 9 B",
		{Rows: 2, DeleteFiles: 1, DeleteRows: 2, Bytes: 9}: "2 rows, 2 deletes in 1 delete file, 9 B",
	} {
		require.Equal(t, want, formatTotals(totals))
	}
}
