package cloud

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"

	"github.com/icefork/icefork/iceberg/warehouse"
)

func pointCloudsAt(t *testing.T, endpoint string) {
	missing := filepath.Join(t.TempDir(), "missing")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "eu-west-1", "AWS_PROFILE": "", "AWS_MAX_ATTEMPTS": "5",
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_CONFIG_FILE": missing, "AWS_SHARED_CREDENTIALS_FILE": missing,
		gcsEmulatorVariable:               endpoint,
		"AZURE_STORAGE_CONNECTION_STRING": "AccountName=ours;AccountKey=a2V5;BlobEndpoint=" + endpoint,
	} {
		t.Setenv(name, value)
	}
}

func TestEachCallIsOneRequestThatSaysWhetherToRetry(t *testing.T) {
	var requests, status atomic.Int64
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(int(status.Load()))
	}))
	t.Cleanup(storage.Close)
	pointCloudsAt(t, storage.URL)

	ctx := t.Context()
	calls := map[string]func(*blob.Bucket) error{
		"write":  func(b *blob.Bucket) error { return b.WriteAll(ctx, "a", []byte("rows"), nil) },
		"delete": func(b *blob.Bucket) error { return b.Delete(ctx, "a") },
		"read": func(b *blob.Bucket) error {
			_, err := b.ReadAll(ctx, "a")
			return err
		},
		"size": func(b *blob.Bucket) error {
			_, err := b.Attributes(ctx, "a")
			return err
		},
		"list": func(b *blob.Bucket) error {
			_, err := b.List(nil).Next(ctx)
			return err
		},
	}
	transient := map[int64]bool{400: false, 403: false, 408: true, 429: true, 500: true, 501: false, 502: true, 503: true}
	for scheme, name := range map[string]string{"s3": "lake", "gs": "lake", "abfss": "lake@ours.dfs.core.windows.net"} {
		opened, err := new(Clouds).Open(ctx, scheme, name)
		require.NoError(t, err)
		for action, call := range calls {
			for answer, want := range transient {
				status.Store(answer)
				requests.Store(0)
				reported, ok := errors.AsType[warehouse.CloudError](call(opened))
				require.True(t, ok, "%s %s %d", scheme, action, answer)
				require.Equal(t, want, reported.Transient, "%s %s %d", scheme, action, answer)
				require.EqualValues(t, 1, requests.Load(), "%s %s %d", scheme, action, answer)
			}
		}
		require.NoError(t, opened.Close())
	}
}
