//go:build conformance && unix

package robustness

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/conformance/parts"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/porttest"
)

func startPostgres(t *testing.T, start func() (*parts.Postgres, error)) *parts.Postgres {
	database, err := start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, database.Close()) })
	return database
}

func newPrimary() (*parts.Postgres, error) { return parts.StartPostgres("fsync=off") }

// serve starts a replica with no proxy around it.
func serve(t *testing.T, database, warehouse string) *client.Client {
	address, err := porttest.Reserve()
	require.NoError(t, err)
	home := t.TempDir()
	cmd := exec.Command(binary(t), "serve", "--listen", address, "--data-dir", home, "--database", database, "--warehouse",
		warehouse)
	cmd.Env = []string{"HOME=" + home}
	process, err := parts.Start(cmd, filepath.Join(home, "log"), func(ctx context.Context) error {
		return healthy(ctx, "http://"+address)
	})
	require.NoError(t, err)
	t.Cleanup(func() { process.End(os.Kill) })
	api, err := client.New(client.Config{URI: "http://" + address})
	require.NoError(t, err)
	return api
}

func createNamespaces(ctx context.Context, api *client.Client, names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, post(ctx, api.URI()+"/v1/namespaces", object{"namespace": []string{name}}))
	}
	return err
}

// requireLog names the namespaces that main's commits created, newest first.
func requireLog(t *testing.T, api *client.Client, names ...string) {
	t.Helper()
	var created []string
	for commit, err := range api.Log(t.Context(), spec.LogFilter{Ref: "main"}) {
		require.NoError(t, err)
		if name, found := strings.CutPrefix(commit.Message, "Create namespace "); found {
			created = append(created, name)
		}
	}
	require.Equal(t, names, created)
}

func TestReplicasAgreeAfterAFailoverToAStandbyThatLagged(t *testing.T) {
	t.Parallel()
	ctx, warehouse, primary := t.Context(), t.TempDir(), startPostgres(t, newPrimary)
	require.NoError(t, createNamespaces(ctx, serve(t, primary.URL("postgres"), warehouse), "kept"))
	standby := startPostgres(t, primary.Standby)
	// The standby comes first, and must be passed over for as long as it is one.
	both := strings.Replace(primary.URL("postgres"), primary.Address, standby.Address+","+primary.Address, 1)
	reader, earlier, later := serve(t, both, warehouse), serve(t, both, warehouse), serve(t, both, warehouse)
	require.NoError(t, createNamespaces(ctx, earlier, "lost1", "lost2"))
	requireLog(t, reader, "lost2", "lost1", "kept")

	primary.Crash()
	require.NoError(t, standby.Promote())
	for _, api := range []*client.Client{reader, earlier, later} {
		require.NoError(t, eventually(ctx, "find the new primary", func(ctx context.Context) error {
			return healthy(ctx, api.URI())
		}))
	}
	// These get the ids of the lost commits, and the rest of the ids that the earlier writer had reserved.
	require.NoError(t, createNamespaces(ctx, later, "a", "b", "c", "d"))
	requireLog(t, reader, "d", "c", "b", "a", "kept")
	require.NoError(t, createNamespaces(ctx, earlier, "e"))

	for _, api := range []*client.Client{reader, earlier, later} {
		requireLog(t, api, "e", "d", "c", "b", "a", "kept")
	}
	verified, err := reader.Verify(ctx)
	require.NoError(t, err)
	require.Empty(t, verified.Problems)
}

func TestACommitCutOffFromItsSynchronousStandbyIsNotAcknowledgedWithoutIt(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), startPostgres(t, newPrimary)
	api := serve(t, primary.URL("postgres"), t.TempDir())
	require.NoError(t, primary.Restart("synchronous_standby_names=absent"))
	operator, err := pgx.Connect(ctx, primary.URL("postgres"))
	require.NoError(t, err)
	defer operator.Close(ctx)
	require.NoError(t, eventually(ctx, "reconnect", func(ctx context.Context) error { return healthy(ctx, api.URI()) }))

	answer := make(chan error, 1)
	go func() { answer <- createNamespaces(ctx, api, "once") }()
	// The first session to be ended holds the commit. Those that follow look for it, and must wait as well.
	for range 2 {
		require.NoError(t, eventually(ctx, "end a session that waits for the standby", func(ctx context.Context) error {
			require.Empty(t, answer, "the write was answered")
			const endWaiter = `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`
			return operator.QueryRow(ctx, endWaiter).Scan(new(bool))
		}))
	}
	require.Empty(t, answer, "the write was answered")

	require.NoError(t, primary.Restart("synchronous_standby_names="))
	require.NoError(t, <-answer)
	requireLog(t, api, "once")
}
