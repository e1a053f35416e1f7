//go:build conformance

package operations

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// requireReadOnly checks a server whose database takes no writes, and again once allowWrites has been called.
func (s *server) requireReadOnly(cause string, allowWrites func()) {
	before := s.messages()
	for range 3 {
		r := s.commit("orders", len(before))
		require.Equal(s.t, 503, r.status, r.body)
		require.NotEmpty(s.t, r.header.Get("Retry-After"))
		require.Contains(s.t, r.body, cause)
		s.want(503, "GET /readyz", "")
	}
	s.want(200, "GET /healthz", "")
	s.want(200, "GET "+tables+"/orders", "")
	require.Equal(s.t, before, s.messages())

	allowWrites()
	s.want(200, "GET /readyz", "")
	require.Equal(s.t, 200, s.commit("orders", len(before)).status)
}

func TestAReadOnlyPostgresIsNotReadyAndRecovers(t *testing.T) {
	t.Parallel()
	postgres := startPostgres(t)
	database, err := postgres.CreateDatabase(t.Context(), "lake")
	require.NoError(t, err)
	operator, err := pgx.Connect(t.Context(), postgres.URL("postgres"))
	require.NoError(t, err)
	defer operator.Close(t.Context())
	exec := func(statement string) {
		_, err := operator.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	s := start(t, "--database", database)
	s.createTables("orders")

	// Hosted databases do this when their disk is nearly full. A session keeps the setting after it is reset.
	exec("ALTER DATABASE lake SET default_transaction_read_only = on")
	exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = 'lake'")
	s.want(503, "GET /readyz", "")
	s.awaitLog("read-only transaction")
	s.requireReadOnly("is read-only", func() { exec("ALTER DATABASE lake RESET default_transaction_read_only") })
}

// A disk that turns read-only fails the writes to files that are open, as a limit on their size does.
func TestASQLiteFileThatTakesNoMoreWritesIsNotReadyAndRecovers(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.createTables("orders")
	limit := func(bytes uint64) {
		require.NoError(t, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	// A metadata file is below this, and the database's log is past it.
	limit(64 << 10)
	s.requireReadOnly("disk I/O error", func() { limit(unix.RLIM_INFINITY) })
}
