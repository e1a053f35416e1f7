package store

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyItsOwnerCanReadASQLiteDatabase(t *testing.T) {
	s := newSQLiteStore(t)
	s.write(put("main", "a"))
	files := []string{s.path, s.path + "-wal", s.path + "-shm"}
	requirePrivate := func() {
		for _, file := range files {
			info, err := os.Stat(file)
			require.NoError(t, err)
			require.EqualValues(t, 0o600, info.Mode().Perm(), file)
		}
	}
	requirePrivate()

	for _, file := range files {
		require.NoError(t, os.Chmod(file, 0o644))
	}
	openStore(t, s.path).requireKeys("main", "a")
	requirePrivate()
}

// Parsing opens nothing, so these hosts are only text.
func TestARemotePostgresIsVerifiedUnlessTheOperatorSaysOtherwise(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	isVerified := func(address string) bool {
		config, err := parsePostgres(address)
		require.NoError(t, err, address)
		verified := config.TLSConfig != nil && !config.TLSConfig.InsecureSkipVerify
		for _, other := range config.Fallbacks {
			verified = verified && other.TLSConfig != nil && !other.TLSConfig.InsecureSkipVerify
		}
		return verified
	}
	for address, want := range map[string]bool{
		"postgres://db.example/lake":                        true,
		"postgres://db.example/lake?":                       true,
		"postgres://db.example/lake?connect_timeout=3":      true,
		"postgres://localhost,db.example/lake":              true,
		"postgres:///lake?host=db.example":                  true,
		"postgres://db.example/lake?sslmode=disable":        false,
		"postgres://db.example/lake?port=1&sslmode=require": false,
		"postgres://127.0.0.1/lake":                         false,
		"postgres://[::1]:5432/lake":                        false,
		"postgres:///lake?host=/run/postgresql":             false,
	} {
		require.Equal(t, want, isVerified(address), address)
	}
	t.Setenv("PGSSLMODE", "prefer")
	require.False(t, isVerified("postgres://db.example/lake"))
}
