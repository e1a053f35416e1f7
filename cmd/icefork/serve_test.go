package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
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
		args := []string{"serve", "--json", "--warehouse", folder + "/files"}
		status <- run(ctx, args, strings.NewReader(""), out, t.Output())
	}()
	var serving struct{ URI, Warehouse string }
	require.NoError(t, json.NewDecoder(announced).Decode(&serving))
	require.Equal(t, "file://"+folder+"/files", serving.Warehouse)
	require.FileExists(t, filepath.Join(folder, "icefork.db"))

	call := func(method, path, content string) string {
		request, err := http.NewRequest(method, serving.URI+path, strings.NewReader(content))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
		return string(body)
	}
	require.Contains(t, call(http.MethodGet, "/v1/config", ""), `"icefork.default-namespace":"sales"`)
	call(http.MethodPost, "/v1/namespaces", `{"namespace": ["n"], "properties": {"location": "`+folder+`/b"}}`)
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

func TestABadSettingIsNamedAndCreatesNothing(t *testing.T) {
	for setting, cause := range map[string]string{
		"ICEFORK_WAREHOUSE=s3:/bucket":        "neither a URL nor a plain path",
		"ICEFORK_WAREHOUSE=$HOME/lake":        "nothing has expanded $HOME",
		`ICEFORK_WAREHOUSE="lake`:             "quote",
		"ICEFORK_DATABASE=ada:secret@db/lake": "neither a URL nor a plain path",
		"ICEFORK_DATA_DIR=s3://bucket":        "not a URL",
		"ICEFORK_MAX_BODY_MEMORY=1,500GB":     "write 1500 or 1.5",
		"ICEFORK_AUTH=maybe":                  "expected true or false",
		"ICEFORK_DEFAULT_NAMESPACE=sales.":    "a part is empty",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Chdir(t.TempDir())
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			var printed strings.Builder
			// No such port exists, so the command ends even if it takes the setting.
			args := []string{"serve", "--listen", "127.0.0.1:99999"}
			require.Equal(t, 2, run(t.Context(), args, strings.NewReader(""), &printed, &printed))
			require.Contains(t, printed.String(), name+": ")
			require.Contains(t, printed.String(), cause)
			require.NotContains(t, printed.String(), "secret")
			created, err := os.ReadDir(".")
			require.NoError(t, err)
			require.Empty(t, created)
		})
	}
}
