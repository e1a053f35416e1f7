package escape_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/server/escape"
)

func TestOnlyTextKeepsItsLayout(t *testing.T) {
	const text = "\x1b[2Jé\"\\\ufffd\xff\u202e\u0085\r\n\tend"
	require.Equal(t, `\x1b[2Jé"\`+"\ufffd"+`\xff\u202e\u0085\r\n\tend`, escape.Line(text))
	require.Equal(t, `\x1b[2Jé"\`+"\ufffd"+`\xff\u202e\u0085`+"\r\n\tend", escape.Text(text))
}
