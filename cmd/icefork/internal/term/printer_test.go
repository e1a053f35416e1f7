package term

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/server/escape"
)

const unruly = "a\x1b[2J\r\a\x7f\u009b\u202e\u2028é"

func TestPrinterEscapesControlCharacters(t *testing.T) {
	const escaped = `a\x1b[2J\r\a\x7f\u009b\u202e\u2028é`
	var printed strings.Builder
	out := &Printer{to: &printed}

	out.Line("%s", unruly+"\n\xff")
	out.Text("  ", unruly+"\r\n\n\tnext")
	out.Table("", [][]string{{"x\ty\n", unruly}, {"\xff", "z"}})

	require.Equal(t, escaped+`\n\xff
  `+escaped+`

      next
x\ty\n   `+escaped+`
\xff     z
`, printed.String())
}

func TestJSONHasNoRawControlCharacterAndLosesNothing(t *testing.T) {
	var printed strings.Builder
	require.NoError(t, (&Printer{to: &printed}).JSON(unruly))
	require.False(t, strings.ContainsFunc(strings.TrimSuffix(printed.String(), "\n"), escape.IsControl))

	var decoded string
	require.NoError(t, json.Unmarshal([]byte(printed.String()), &decoded))
	require.Equal(t, unruly, decoded)
}
