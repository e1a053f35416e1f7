package cloud

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/warehouse"
)

func TestOldVersionsAreFoundInEachCloud(t *testing.T) {
	const (
		s3, gcs, azure = "s3://lake/w", "gs://lake/w", "abfss://lake@ours.dfs.core.windows.net/w"

		s3Live = `<Version><Key>w/t/a</Key><IsLatest>true</IsLatest></Version>`
		s3Next = `<IsTruncated>true</IsTruncated><NextKeyMarker>w/t/a</NextKeyMarker>` +
			`<NextVersionIdMarker>7</NextVersionIdMarker>`
		s3Old   = `<Version><Key>w/t/a</Key><IsLatest>false</IsLatest></Version>`
		s3Gone  = `<DeleteMarker><Key>w/t/b</Key><IsLatest>true</IsLatest></DeleteMarker>`
		someDay = `"2025-05-19T00:00:00Z"`
	)
	blob := func(fields string) string { return `<Blobs><Blob><Name>w/t/a</Name>` + fields + `</Blob></Blobs>` }
	for _, c := range []struct {
		root string
		// Requests whose query has this text get the answer. Others get the first page.
		first, query, answer string
		found                bool
	}{
		{s3, s3Live + s3Next, "version-id-marker=7", s3Old, true},
		{s3, s3Live + s3Next, "version-id-marker=7", s3Gone, false},
		{gcs, "", "versions=true", `"items": [{"name": "w/t/a", "timeDeleted": ` + someDay + `}]`, true},
		{gcs, "", "softDeleted=true", `"items": [{"name": "w/t/a", "softDeleteTime": ` + someDay + `}]`, true},
		{gcs, "", "versions=true", `"items": [{"name": "w/t/a"}]`, false},
		{azure, "", "deleted", blob(`<Deleted>true</Deleted>`), true},
		{azure, "", "versions", blob(`<VersionId>1</VersionId>`), true},
		{azure, "", "versions", blob(`<VersionId>1</VersionId><IsCurrentVersion>true</IsCurrentVersion>`), false},
	} {
		storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body string
			if r.URL.Query().Get("prefix") == "w/t/" {
				if body = c.first; strings.Contains(r.URL.RawQuery, c.query) {
					body = c.answer
				}
			}
			around := map[string][2]string{
				s3: {"<ListVersionsResult>", "</ListVersionsResult>"}, gcs: {"{", "}"},
				azure: {"<EnumerationResults>", "</EnumerationResults>"},
			}[c.root]
			_, _ = io.WriteString(w, around[0]+body+around[1])
		}))
		t.Cleanup(storage.Close)
		pointCloudsAt(t, storage.URL)
		files, err := warehouse.OpenWith(t.Context(), new(Clouds).Open, c.root, nil)
		require.NoError(t, err)
		old, err := files.OldVersionIn(t.Context(), c.root+"/t/")
		require.NoError(t, err)
		require.Equal(t, map[bool]string{true: c.root + "/t/a"}[c.found], old, c.answer)
		require.NoError(t, files.Close())
	}
}
