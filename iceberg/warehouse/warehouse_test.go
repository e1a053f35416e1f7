package warehouse

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec/fault"
)

// openTemporary returns a new warehouse and its folder.
func openTemporary(t testing.TB, allowed ...string) (*Warehouse, string) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "my läke %20", "wh")
	w, err := Open(t.Context(), folder, allowed)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w, folder
}

func namesIn(t *testing.T, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func requireStoredAt(t *testing.T, w *Warehouse, location, onDisk string) {
	t.Helper()
	require.NoError(t, w.Write(t.Context(), location, []byte(location)))
	data, err := os.ReadFile(onDisk)
	require.NoError(t, err)
	require.Equal(t, location, string(data))
	data, err = w.Read(t.Context(), location, int64(len(location)))
	require.NoError(t, err)
	require.Equal(t, location, string(data))
	exists, err := w.Exists(t.Context(), location)
	require.NoError(t, err)
	require.True(t, exists)
}

func requireNoFile(t *testing.T, w *Warehouse, location string) {
	t.Helper()
	_, err := w.Read(t.Context(), location, 100)
	require.ErrorIs(t, err, fault.NotFound)
	exists, err := w.Exists(t.Context(), location)
	require.NoError(t, err)
	require.False(t, exists)
}

func requireOutside(t *testing.T, w *Warehouse, location string) {
	t.Helper()
	_, readErr := w.Read(t.Context(), location, 100)
	_, existsErr := w.Exists(t.Context(), location)
	for _, err := range []error{
		readErr, existsErr, w.Write(t.Context(), location, nil), w.MakeFolder(t.Context(), location),
	} {
		require.ErrorIs(t, err, fault.BadRequest, location)
		require.ErrorContains(t, err, fmt.Sprintf("%q", location))
		require.ErrorContains(t, err, "--allow-location")
	}
}

func TestOpenMakesARelativeRootAbsolute(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	w, err := Open(t.Context(), "./data/wh/", nil)
	require.NoError(t, err)
	require.Equal(t, "file:///"+strings.TrimPrefix(filepath.ToSlash(here), "/")+"/data/wh", w.Root())
	require.DirExists(t, "data/wh")
	require.NoError(t, w.Close())
}

func TestOpenRefuses(t *testing.T) {
	for root, cause := range map[string]string{
		"s3://bucket/wh": "only file warehouses are supported",
		"":               "not an absolute path",
		"file:///":       "whole file system",
	} {
		_, err := Open(t.Context(), root, nil)
		require.ErrorContains(t, err, cause)
	}
	_, err := Open(t.Context(), t.TempDir(), []string{"gs://bucket"})
	require.ErrorContains(t, err, "only file warehouses are supported")
}

func TestIsRoot(t *testing.T) {
	allowed := t.TempDir()
	w, folder := openTemporary(t, allowed)
	for _, location := range []string{w.Root(), w.Root() + "/", folder, strings.Replace(w.Root(), "///", "/", 1)} {
		require.True(t, w.IsRoot(location), location)
	}
	for _, location := range []string{"", "main", allowed, w.Root() + "/a", w.Root() + "-other"} {
		require.False(t, w.IsRoot(location), location)
	}
}

func TestOnlyLocationsBelowARootAreUsed(t *testing.T) {
	allowed := filepath.Join(t.TempDir(), "not", "yet")
	w, folder := openTemporary(t, allowed)
	for _, location := range []string{
		w.Root(), w.Root() + "/", w.Root() + "-other/a", allowed, filepath.Dir(folder), "s3://bucket/a",
	} {
		require.ErrorIs(t, w.Check(location), fault.BadRequest, location)
		requireOutside(t, w, location)
	}
	require.ErrorIs(t, w.Check(w.Root()+"/../a"), fault.BadRequest)
	require.NoError(t, w.Check(w.Root()+"/a"))

	inAllowed := filepath.Join(allowed, "a", "b")
	requireNoFile(t, w, inAllowed)
	requireStoredAt(t, w, inAllowed, inAllowed)
}

func TestWhatIsOnDiskIsTheLiteralPath(t *testing.T) {
	w, folder := openTemporary(t)
	for _, key := range []string{
		"t/a.json.attrs", "t/a.json", "t/a%2Fb", "t/__0x2f__", "t/é #+", "t/" + strings.Repeat("n", 255),
	} {
		requireStoredAt(t, w, w.Root()+"/"+key, filepath.Join(folder, key))
	}
	require.Len(t, namesIn(t, filepath.Join(folder, "t")), 6)
}

func TestReadLimit(t *testing.T) {
	w, _ := openTemporary(t)
	require.NoError(t, w.Write(t.Context(), w.Root()+"/a", []byte("12345")))
	_, err := w.Read(t.Context(), w.Root()+"/a", 4)
	require.ErrorIs(t, err, fault.BadRequest)
	require.ErrorContains(t, err, "it has 5 bytes, and the limit is 4")

	require.NoError(t, w.Write(t.Context(), w.Root()+"/a", nil))
	data, err := w.Read(t.Context(), w.Root()+"/a", 0)
	require.NoError(t, err)
	require.Empty(t, data)
}

func TestPathsThatCannotHoldAFile(t *testing.T) {
	w, folder := openTemporary(t)
	require.NoError(t, w.Write(t.Context(), w.Root()+"/folder/file", nil))
	long := strings.Repeat("n", 300)
	for _, key := range []string{
		"folder", "folder/file/a", "folder/file/a/b", long, long + "/a", strings.Repeat("deep/", 1000) + "a",
	} {
		require.ErrorIs(t, w.Write(t.Context(), w.Root()+"/"+key, []byte("x")), fault.BadRequest, key)
		requireNoFile(t, w, w.Root()+"/"+key)
	}
	require.Equal(t, []string{"folder"}, namesIn(t, folder), "no temporary file is left")
}

func TestMakeFolder(t *testing.T) {
	w, folder := openTemporary(t)
	for range 2 {
		require.NoError(t, w.MakeFolder(t.Context(), w.Root()+"/t/metadata"))
		require.Empty(t, namesIn(t, filepath.Join(folder, "t", "metadata")))
	}
	require.NoError(t, w.Write(t.Context(), w.Root()+"/t/file", nil))
	require.ErrorIs(t, w.MakeFolder(t.Context(), w.Root()+"/t/file"), fault.BadRequest)
}

func TestWriteAfterFoldersWereRemoved(t *testing.T) {
	w, folder := openTemporary(t)
	file := filepath.Join(folder, "a", "b", "c")
	for _, removed := range []string{filepath.Join(folder, "a"), folder} {
		requireStoredAt(t, w, file, file)
		require.NoError(t, os.RemoveAll(removed))
		requireNoFile(t, w, file)
		requireStoredAt(t, w, file, file)
	}
}

func TestAbandonedWriteKeepsTheOldFile(t *testing.T) {
	w, folder := openTemporary(t)
	require.NoError(t, w.Write(t.Context(), w.Root()+"/a", []byte("old")))
	ctx, cancel := context.WithCancel(t.Context())
	writer, err := newFolderBucket(folder).NewTypedWriter(ctx, "a", "", nil)
	require.NoError(t, err)
	_, err = writer.Write([]byte("half"))
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, writer.Close(), context.Canceled)

	data, err := w.Read(t.Context(), w.Root()+"/a", 100)
	require.NoError(t, err)
	require.Equal(t, "old", string(data))
	require.Equal(t, []string{"a"}, namesIn(t, folder))
}

func TestWritersRaceToCreateAFolder(t *testing.T) {
	w, folder := openTemporary(t)
	var writers errgroup.Group
	for i := range 16 {
		writers.Go(func() error {
			return w.Write(t.Context(), fmt.Sprintf("%s/a/b/c/%d", w.Root(), i), bytes.Repeat([]byte{byte(i)}, 1<<16))
		})
	}
	require.NoError(t, writers.Wait())
	require.Len(t, namesIn(t, filepath.Join(folder, "a", "b", "c")), 16)
	for i := range 16 {
		data, err := w.Read(t.Context(), fmt.Sprintf("%s/a/b/c/%d", w.Root(), i), 1<<16)
		require.NoError(t, err)
		require.Equal(t, bytes.Repeat([]byte{byte(i)}, 1<<16), data)
	}
}

func BenchmarkWrite(b *testing.B) {
	w, _ := openTemporary(b)
	data := make([]byte, 4096)
	for i := 0; b.Loop(); i++ {
		require.NoError(b, w.Write(b.Context(), fmt.Sprintf("%s/sales/orders/metadata/%d.json", w.Root(), i), data))
	}
}
