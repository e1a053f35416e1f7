//go:build conformance

package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const diskBytes = 16 << 20

// smallDisk is a tmpfs. Where the test may not mount one, a limit on the size of the server's files stands in.
type smallDisk struct {
	t       *testing.T
	folder  string
	mounted bool
}

func newSmallDisk(t *testing.T) smallDisk {
	d := smallDisk{t: t, folder: t.TempDir()}
	d.mounted = syscall.Mount("tmpfs", d.folder, "tmpfs", 0, fmt.Sprint("size=", diskBytes)) == nil
	if d.mounted {
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(d.folder, syscall.MNT_DETACH)) })
	}
	return d
}

// fill returns what errors are to say from now on, and how to make room again.
func (d smallDisk) fill(s *server, part string) (cause string, makeRoom func()) {
	if !d.mounted {
		limit := func(bytes uint64) {
			require.NoError(d.t,
				unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
		// A metadata file is between these two, and the database's log is past both.
		limit(map[string]uint64{"warehouse": 100, "database": 64 << 10}[part])
		return map[string]string{"warehouse": "file too large", "database": "disk I/O error"}[part], func() {
			limit(unix.RLIM_INFINITY)
		}
	}
	ballast := filepath.Join(d.folder, "ballast")
	require.ErrorIs(d.t, os.WriteFile(ballast, make([]byte, diskBytes), 0o600), syscall.ENOSPC)
	return "the " + part + "'s disk is full", func() { require.NoError(d.t, os.Remove(ballast)) }
}

func TestAFullDiskGivesAClearErrorAndACleanRecovery(t *testing.T) {
	for _, part := range []string{"warehouse", "database"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			disk := newSmallDisk(t)
			homes := map[string]string{"warehouse": t.TempDir(), "database": t.TempDir()}
			homes[part] = disk.folder
			flags := []string{
				"--warehouse", filepath.Join(homes["warehouse"], "files"), "--database",
				filepath.Join(homes["database"], "lake.db"),
			}
			s := start(t, flags...)
			s.createTables("orders")

			acknowledged, n := s.messages(), 0
			commit := func() reply {
				n++
				r := s.commit("orders", n)
				if r.status == 200 {
					acknowledged = append(acknowledged, fmt.Sprint("orders ", n))
				}
				return r
			}
			for range 2 {
				cause, makeRoom := disk.fill(s, part)
				// The database's files may have some room left inside them.
				for refusals := 0; refusals < 5; {
					require.Less(t, n, 1000, "the disk never filled")
					if r := commit(); r.status != 200 {
						require.Equal(t, 503, r.status, r.body)
						require.Contains(t, r.body, cause)
						refusals++
					}
				}
				require.Equal(t, acknowledged, s.messages())
				s.want(200, "GET "+tables+"/orders", "")
				s.cli(0, "backup", filepath.Join(t.TempDir(), "lake.backup"))

				makeRoom()
				for range 5 {
					require.Equal(t, 200, commit().status)
				}
			}

			s.End(os.Kill)
			s = start(t, flags...)
			require.Equal(t, acknowledged, s.messages())
			s.cli(0, "verify")
		})
	}
}
