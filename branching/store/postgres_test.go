//go:build conformance

package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store/storetest"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/porttest"
)

func postgresAddress(t *testing.T) string {
	require.NotEmpty(t, storetest.Postgres(), "`make test-postgres` starts PostgreSQL for these tests")
	return storetest.Address(t, t.TempDir())
}

// networkFault handles a message to the database in place of forwarding it.
type networkFault func(message []byte, client, server net.Conn)

const doomedKey = "doomed"

// throughProxy returns the address of a proxy to the database. It passes the first message that holds doomedKey to
// inject.
func throughProxy(t *testing.T, address string, inject networkFault) string {
	target, err := url.Parse(address)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var injected atomic.Bool
	relay := func(client, server net.Conn) {
		context.AfterFunc(t.Context(), func() { _ = errors.Join(client.Close(), server.Close()) })
		go func() { _, _ = io.Copy(client, server) }()
		for message := make([]byte, 1<<16); ; {
			n, err := client.Read(message)
			if bytes.Contains(message[:n], []byte(doomedKey)) && !injected.Swap(true) {
				inject(message[:n], client, server)
				return
			}
			_, _ = server.Write(message[:n])
			if err != nil {
				_ = server.Close()
				return
			}
		}
	}
	go func(host string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", host); err == nil {
				go relay(client, server)
			}
		}
	}(target.Host)
	target.Host = listener.Addr().String()
	return target.String()
}

func TestACommitThatIsCutOffIsSettledAndStoredOnce(t *testing.T) {
	for name, c := range map[string]struct {
		runs   int
		inject networkFault
	}{
		"before it arrives": {2, func(_ []byte, client, server net.Conn) { _ = errors.Join(client.Close(), server.Close()) }},
		"before its answer": {1, func(message []byte, client, server net.Conn) {
			_ = client.Close()
			_, _ = server.Write(message)
		}},
		"and arrives late": {1, func(message []byte, client, server net.Conn) {
			_ = client.Close()
			time.Sleep(500 * time.Millisecond)
			_, _ = server.Write(message)
		}},
		"halfway, unknown to the database": {2, func(message []byte, client, server net.Conn) {
			_ = client.Close()
			_, _ = server.Write(message[:len(message)/2])
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, runs := postgresAddress(t), 0
			s := openStore(t, throughProxy(t, address, c.inject))
			s.write(put("main", "before"))
			s.write(then(put("main", doomedKey), func(*Tx) error {
				runs++
				return nil
			}))
			require.Equal(t, c.runs, runs)
			require.Equal(t, int64(1), s.Stats().Settled)
			s.write(put("main", "after"))

			other := openStore(t, address)
			other.requireKeys("main", "before", doomedKey, "after")
			require.Equal(t, 3, other.count("commits"))
		})
	}
}

func TestASlowWriteKeepsTheLockWhileOthersWait(t *testing.T) {
	t.Parallel()
	address := postgresAddress(t)
	slow, other := openStore(t, address), openStore(t, address)
	waited, runs := make(chan error, 2), 0
	slow.write(then(put("main", "slow"), func(*Tx) error {
		runs++
		go func() { waited <- other.Write(t.Context(), put("main", "other")) }()
		time.Sleep(6 * heartbeatInterval)
		return nil
	}))
	require.Equal(t, 1, runs)
	require.NoError(t, <-waited)
	slow.requireKeys("main", "slow", "other")
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	address := postgresAddress(t)
	var group sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		group.Go(func() {
			s, err := Open(t.Context(), address)
			if err != nil {
				errs[i] = err
				return
			}
			errs[i] = s.Close()
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
}

func TestCommitsAreSyncedWhateverTheDatabaseIsSetTo(t *testing.T) {
	s := openStore(t, postgresAddress(t)+"&synchronous_commit=off")
	var setting string
	s.write(func(tx *Tx) error { return tx.get(t.Context(), &setting, `SHOW synchronous_commit`) })
	require.Equal(t, "on", setting)
}

func TestEndedSessionsCostNoRequest(t *testing.T) {
	name := "ended_" + time.Now().Format("150405.000000")
	s := openStore(t, postgresAddress(t)+"&application_name="+name)
	for _, key := range []string{"a", "b"} {
		s.write(put("main", key))
		storetest.Exec(t, storetest.Postgres(),
			`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = '`+name+`'`)
	}
	s.requireKeys("main", "a", "b")
}

func TestADatabaseThatIsUnreachableIsUnavailable(t *testing.T) {
	t.Parallel()
	s := openStore(t, postgresAddress(t))
	nobody, err := porttest.Reserve()
	require.NoError(t, err)
	db, unreachable, err := connectPostgres("postgres://icefork:hunter2@" + nobody + "/lake")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	s.backend = unreachable

	_, read := s.Ref(t.Context(), "main")
	for _, err := range []error{read, s.Write(t.Context(), put("main", "a"))} {
		require.Equal(t, fault.Unavailable, fault.KindOf(err))
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAReadThatPostgresTimesOutIsUnavailable(t *testing.T) {
	address := postgresAddress(t)
	migrating := openStore(t, address)
	s := openStore(t, address+"&lock_timeout=10ms")
	blocker, err := migrating.db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	defer func() { _ = blocker.Rollback() }()
	_, err = blocker.ExecContext(t.Context(), "LOCK TABLE refs")
	require.NoError(t, err)
	_, err = s.Ref(t.Context(), "main")
	require.Equal(t, fault.Unavailable, fault.KindOf(err), "%v", err)
}
