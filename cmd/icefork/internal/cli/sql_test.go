package cli

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnInterruptEndsTheWaitForAStatement(t *testing.T) {
	terminal, _ := io.Pipe()
	defer terminal.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()

	_, err := readAll(ctx, terminal)
	require.ErrorIs(t, err, context.Canceled)
}
