package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestServeTakesFromTheEnvironmentWhatTheFlagsLeaveOut(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("ICEFORK_LISTEN", "127.0.0.1:0")
	t.Setenv("ICEFORK_DATA_DIR", folder)
	t.Setenv("ICEFORK_DEFAULT_NAMESPACE", "sales")
	t.Setenv("ICEFORK_WAREHOUSE", filepath.Join(folder, "overridden"))
	t.Setenv("ICEFORK_ALLOW_LOCATION", folder+"/a, "+folder+"/b")

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	announced, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer out.Close()
		status <- run(ctx, []string{"serve", "--json", "--warehouse", folder + "/files"}, strings.NewReader(""), out,
			t.Output())
	}()
	var serving struct{ URI, Warehouse string }
	require.NoError(t, json.NewDecoder(announced).Decode(&serving))
	require.Equal(t, "file://"+folder+"/files", serving.Warehouse)
	require.FileExists(t, filepath.Join(folder, "icefork.db"))

	answer := func(response *http.Response, err error) string {
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
		return string(body)
	}
	require.Contains(t, answer(http.Get(serving.URI+"/v1/config")),
		`"icefork.default-namespace":"sales"`) //nolint:bodyclose // answer does
	placed := `{"namespace": ["n"], "properties": {"location": "` + folder + `/b"}}`
	answer(http.Post(serving.URI+"/v1/namespaces", "application/json",
		strings.NewReader(placed))) //nolint:bodyclose // answer does
	stop()
	require.Zero(t, <-status)
}

func TestServeRefusesToListenBeyondLoopback(t *testing.T) {
	// No such port exists, so nothing would be opened even if the refusal failed.
	for _, address := range []string{":99999", "0.0.0.0:99999", "[::]:99999"} {
		var printed strings.Builder
		folder := filepath.Join(t.TempDir(), "data")
		require.Equal(t, 2, run(t.Context(), []string{"serve", "--listen", address, "--data-dir", folder},
			strings.NewReader(""), &printed, &printed))
		require.Contains(t, printed.String(), "loopback only")
		require.NoDirExists(t, folder)
	}
}
