package serve

import (
	"path/filepath"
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
		"ICEFORK_OIDC_REQUIRE":      "hd = example.com",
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
