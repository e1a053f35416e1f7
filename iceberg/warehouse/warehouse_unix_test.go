//go:build unix

package warehouse

import (
	"io/fs"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

func TestLinksCannotLeadOutside(t *testing.T) {
	w, folder := openTemporary(t)
	outside := folder + "-other"
	require.NoError(t, os.Mkdir(outside, 0o700))
	require.NoError(t, os.WriteFile(outside+"/file", []byte("kept"), 0o600))
	for name, target := range map[string]string{
		"absolute": outside, "relative": "../wh-other", "dangling": outside + "/new",
	} {
		require.NoError(t, os.Symlink(target, folder+"/"+name))
		requireOutside(t, w, folder+"/"+name+"/file")
		requireOutside(t, w, folder+"/"+name+"/new/file")
	}

	require.NoError(t, os.Symlink(outside+"/file", folder+"/last"))
	_, err := w.Read(t.Context(), folder+"/last", 100)
	require.ErrorIs(t, err, fault.BadRequest)
	requireStoredAt(t, w, folder+"/last", folder+"/last")

	require.Equal(t, []string{"file"}, namesIn(t, outside))
	data, err := os.ReadFile(outside + "/file")
	require.NoError(t, err)
	require.Equal(t, "kept", string(data))
}

func TestLinksMayLeadIntoAnyRoot(t *testing.T) {
	target := t.TempDir()
	allowed := t.TempDir() + "/link"
	require.NoError(t, os.Symlink(target, allowed))
	w, folder := openTemporary(t, allowed)
	require.NoError(t, os.Mkdir(folder+"/real", 0o700))
	for _, link := range []struct{ name, target, onDisk string }{
		{"relative", "real", folder + "/real"},
		{"absolute", folder + "/real", folder + "/real"},
		{"across", target, target},
	} {
		require.NoError(t, os.Symlink(link.target, folder+"/"+link.name))
		requireStoredAt(t, w, folder+"/"+link.name+"/new/file", link.onDisk+"/new/file")
	}
}

func TestFIFOsAndLoopsAreNoFiles(t *testing.T) {
	w, folder := openTemporary(t)
	require.NoError(t, syscall.Mkfifo(folder+"/fifo", 0o600))
	require.NoError(t, os.Symlink("loop", folder+"/loop"))
	for _, location := range []string{folder + "/fifo", folder + "/loop"} {
		requireNoFile(t, w, location)
		requireNoFile(t, w, location+"/a")
		require.ErrorIs(t, w.Write(t.Context(), location+"/a", nil), fault.BadRequest)
	}
}

func TestOddUnixNamesAreLiteral(t *testing.T) {
	w, folder := openTemporary(t)
	for _, key := range []string{"a../b", "tab\there", `back\slash`, "why?"} {
		requireStoredAt(t, w, w.Root()+"/"+key, folder+"/"+key)
	}
}

func TestOnlyTheUmaskNarrowsModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	w, folder := openTemporary(t)
	require.NoError(t, w.Write(t.Context(), folder+"/a/b", nil))
	for name, want := range map[string]fs.FileMode{"": 0o775, "/a": 0o775, "/a/b": 0o664} {
		info, err := os.Stat(folder + name)
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), name)
	}
}

// exhaustDescriptors makes every open fail with EMFILE for a second.
func exhaustDescriptors(t *testing.T) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	restore := func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }
	t.Cleanup(restore)
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	time.AfterFunc(time.Second, restore)
}

func TestAWalkOfAFolderRetriesAndVisitsEachFileOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := openTemporary(t)
		want := []string{w.Root() + "/t/a/file", w.Root() + "/t/b/file"}
		for _, location := range want {
			require.NoError(t, w.Write(t.Context(), location, nil))
		}
		var visited []string
		exhaustDescriptors(t)
		require.NoError(t, w.Walk(t.Context(), w.Root()+"/t", func(object Object) error {
			visited = append(visited, object.Location)
			exhaustDescriptors(t)
			return nil
		}))
		require.ElementsMatch(t, want, visited)
	})
}
