package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

func TestSettingsAreReadAsAnEnvFileLeavesThem(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME":                      home,
		"ICEFORK_DATA_DIR":          "~/data",
		"ICEFORK_WAREHOUSE":         `"~/my lake"` + "\r",
		"ICEFORK_DATABASE":          "'postgres://ada@db/lake'",
		"ICEFORK_ALLOW_LOCATION":    `"s3://a", "s3://b",`,
		"ICEFORK_TLS_CERT":          `""`,
		"ICEFORK_AUTH":              "yes",
		"ICEFORK_GC_INTERVAL":       `"1d"`,
		"ICEFORK_MAX_REQUESTS":      "1,000",
		"ICEFORK_MAX_BODY_MEMORY":   "1,5GB",
		"ICEFORK_DEFAULT_NAMESPACE": "' sales '",
		"ICEFORK_OIDC_ISSUER":       `"https://id.example.com"`,
		"ICEFORK_OIDC_AUDIENCE":     "lake",
		"ICEFORK_OIDC_ROLE":         `"data team = admin, * = reader"`,
	} {
		t.Setenv(name, value)
	}
	var s serveSettings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	s.addFlags(flags)
	require.NoError(t, flagsFromEnvironment(flags))
	require.NoError(t, s.auth.check())

	require.Equal(t, filepath.Join(home, "data"), s.dataDir)
	require.Equal(t, filepath.Join(home, "my lake"), s.storage.warehouse)
	require.Equal(t, "postgres://ada@db/lake", s.database)
	require.Equal(t, []string{"s3://a", "s3://b"}, s.storage.allowed)
	require.Empty(t, s.auth.certificate.certFile)
	require.True(t, s.auth.on)
	require.Equal(t, 24*time.Hour, s.upkeep.gcInterval)
	require.EqualValues(t, 1000, s.operations.MaxRequests)
	require.EqualValues(t, 1_500_000_000, s.operations.MaxBodyMemory)
	require.Equal(t, "sales", s.server.DefaultNamespace)
	require.Equal(t, map[string][]string{"data team": {"admin"}, "*": {"reader"}}, s.auth.oidc.Roles)
}

func TestASettingWithASlipIsNamedAndCreatesNothing(t *testing.T) {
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
