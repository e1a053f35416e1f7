//go:build conformance

package conformance

import (
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignalUnderLoadShutsDownCleanly(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			dataDir := t.TempDir()
			s := startServer(t, dataDir)
			writers := newWriters(t, s, writerCount)

			commitUntilStopped(t, s, writers, 100, func() { assert.NoError(t, s.process.Process.Signal(signal)) })
			require.NoError(t, s.wait())

			s = startServer(t, dataDir)
			for _, w := range writers {
				require.False(t, w.requireStored(t, s), "a commit to %s landed but was not answered", w.table)
			}
		})
	}
}

func TestShutdownFinishesARequestThatHasBegun(t *testing.T) {
	dataDir := t.TempDir()
	s := startServer(t, dataDir)
	writers := newWriters(t, s, 1)
	request, err := writers[0].request(t.Context(), s)
	require.NoError(t, err)

	// With this header, the client reads the body only once the server's handler asks for it.
	request.Header.Set("Expect", "100-continue")
	request.Body = &heldBody{ReadCloser: request.Body, hold: func() {
		assert.NoError(t, s.process.Process.Signal(syscall.SIGTERM))
		assert.Eventually(t, func() bool { return !listens(s) }, patience, 5*time.Millisecond)
	}}
	require.NoError(t, writers[0].send(request))
	require.NoError(t, s.wait())

	require.Equal(t, 1, requireEachCommitOnce(t, startServer(t, dataDir), writers))
}

// heldBody calls hold before its first byte is read.
type heldBody struct {
	io.ReadCloser
	hold func()
}

func (b *heldBody) Read(p []byte) (int, error) {
	if b.hold != nil {
		b.hold()
		b.hold = nil
	}
	return b.ReadCloser.Read(p)
}

func listens(s *server) bool {
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.uri, "http://"))
	if err != nil {
		return false
	}
	connection.Close()
	return true
}
