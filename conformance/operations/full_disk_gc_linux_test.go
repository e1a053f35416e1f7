//go:build conformance

package operations

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAServerStartsOnAFullDiskAndGCFreesIt(t *testing.T) {
	for name, signal := range map[string]os.Signal{"after a stop": syscall.SIGTERM, "after a crash": os.Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := newSmallDisk(t)
			if !disk.mounted {
				t.Skip("a limit on the size of files cannot stand in for a disk that GC frees")
			}
			s := start(t, "--data-dir", disk.folder)
			s.createTables("orders")
			require.Equal(t, 200, s.commit("orders", 1).status)
			table := decode[map[string]any](t, s.want(200, "GET "+tables+"/orders", "").body)
			orphan := filepath.Join(filepath.Dir(strings.TrimPrefix(table["metadata-location"].(string), "file://")), "orphan")

			fill := func() {
				require.ErrorIs(t, os.WriteFile(orphan, make([]byte, diskBytes), 0o600), syscall.ENOSPC)
				require.NoError(t, os.Chtimes(orphan, time.Time{}, time.Unix(1, 0)))
			}
			fill()
			s.End(signal)
			// A stop gives back the space of SQLite's log.
			fill()

			s = start(t, "--data-dir", disk.folder)
			s.cli(0, "gc", "--apply")
			require.NoFileExists(t, orphan)
			require.Equal(t, 200, s.commit("orders", 2).status)
			s.cli(0, "verify")
		})
	}
}
