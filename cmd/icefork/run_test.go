package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// flakyLake is a real server behind a proxy that a test can make fail.
type flakyLake struct {
	t      *testing.T
	proxy  string
	direct *client.Client
}

// newFlakyLake passes each request whose path ends in verb to intercept, with the request's number, from 1, and a
// function that forwards the request.
func newFlakyLake(
	t *testing.T, verb string, intercept func(n int32, w http.ResponseWriter, pass func(http.ResponseWriter)),
) flakyLake {
	t.Helper()
	uri, err := startServer(t.TempDir(), t.Cleanup)
	require.NoError(t, err)
	address, err := url.Parse(uri)
	require.NoError(t, err)
	server := httputil.NewSingleHostReverseProxy(address)
	var calls atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// On a reused connection, net/http would repeat a lost call by itself.
		w.Header().Set("Connection", "close")
		pass := func(w http.ResponseWriter) { server.ServeHTTP(w, r) }
		if path.Base(r.URL.Path) == verb {
			intercept(calls.Add(1), w, pass)
		} else {
			pass(w)
		}
	}))
	t.Cleanup(proxy.Close)
	direct, err := client.New(client.Config{URI: uri})
	require.NoError(t, err)
	return flakyLake{t, proxy.URL, direct}
}

// wrap runs "icefork run" on a command that exits when stdin closes. It returns the exit status and standard output.
func (l flakyLake) wrap(ctx context.Context, stdin io.Reader, flags ...string) (int, string) {
	var stdout strings.Builder
	args := append([]string{"run", "--json", "--uri", l.proxy, "--on", "main"}, flags...)
	return run(ctx, append(args, "--", "cat"), stdin, &stdout, io.Discard), stdout.String()
}

func (l flakyLake) onlyRun() spec.Run {
	l.t.Helper()
	runs, err := term.Collect(l.direct.Runs(l.t.Context(), spec.RunFilter{}))
	require.NoError(l.t, err)
	require.Len(l.t, runs, 1)
	return runs[0]
}

func dropAnswer(pass func(http.ResponseWriter)) {
	pass(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

func TestRunRepeatsItsCommitUntilItHasAnAnswer(t *testing.T) {
	lake := newFlakyLake(t, "commit", func(n int32, w http.ResponseWriter, pass func(http.ResponseWriter)) {
		switch n {
		case 1:
			http.Error(w, `{"error": {"message": "busy", "type": "InternalServerError", "code": 500}}`,
				http.StatusInternalServerError)
		case 2:
			http.Error(w, "no upstream", http.StatusBadGateway)
		case 3:
			dropAnswer(pass)
		default:
			pass(w)
		}
	})
	status, stdout := lake.wrap(t.Context(), strings.NewReader(""))
	require.Equal(t, term.ExitDone, status, stdout)
	require.Equal(t, spec.RunCommitted, lake.onlyRun().State)
}

func TestCommitLearnsOfARefusalWhoseAnswerWasLost(t *testing.T) {
	lake := newFlakyLake(t, "commit", func(n int32, w http.ResponseWriter, pass func(http.ResponseWriter)) {
		if n == 1 {
			dropAnswer(pass)
		}
		pass(w)
	})
	opened, _, err := lake.direct.OpenRun(t.Context(), spec.OpenRunRequest{})
	require.NoError(t, err)
	_, err = lake.direct.ReportCheck(t.Context(), opened.Branch,
		spec.CheckRequest{Name: "totals", Status: spec.CheckFailed})
	require.NoError(t, err)

	var stdout strings.Builder
	args := []string{"runs", "commit", opened.ID, "--json", "--uri", lake.proxy}
	status := run(t.Context(), args, nil, &stdout, io.Discard)
	require.Equal(t, term.ExitConflict, status, stdout.String())
	var failure spec.Failure
	require.NoError(t, json.Unmarshal([]byte(stdout.String()), &failure))
	require.Len(t, failure.Violations, 1)
	require.Equal(t, spec.RuleStrictRun, failure.Violations[0].Rule)
}

func TestRunGivesUpOnACommitWithoutClaimingToKnow(t *testing.T) {
	lake := newFlakyLake(t, "commit", func(int32, http.ResponseWriter, func(http.ResponseWriter)) {
		panic(http.ErrAbortHandler)
	})
	status, stdout := lake.wrap(t.Context(), strings.NewReader(""), "--retry-for", "200ms")
	require.Equal(t, term.ExitFailed, status)
	require.Contains(t, stdout, "icefork runs show "+lake.onlyRun().ID)
}

func TestRunInterruptedInItsCommitTellsWhatHappened(t *testing.T) {
	for state, want := range map[string]int{spec.RunCommitted: term.ExitDone, spec.RunFailed: term.ExitFailed} {
		t.Run(state, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			lake := newFlakyLake(t, "commit", func(_ int32, _ http.ResponseWriter, pass func(http.ResponseWriter)) {
				if state == spec.RunCommitted {
					pass(httptest.NewRecorder())
				}
				interrupt()
				panic(http.ErrAbortHandler)
			})
			status, stdout := lake.wrap(ctx, strings.NewReader(""))
			require.Equal(t, want, status, stdout)
			require.Equal(t, state, lake.onlyRun().State)
		})
	}
}

func TestRunNeverCommitsWhatSomeoneElseResumed(t *testing.T) {
	stdin, input := io.Pipe()
	ids := make(chan string, 1)
	var lake flakyLake
	lake = newFlakyLake(t, "heartbeat", func(_ int32, w http.ResponseWriter, pass func(http.ResponseWriter)) {
		id := <-ids
		_, _ = lake.direct.FailRun(t.Context(), id, spec.FailRunRequest{})
		refusal := httptest.NewRecorder()
		pass(refusal)
		_, _ = lake.direct.ResumeRun(t.Context(), id, spec.RenewRunRequest{LeaseSeconds: new(int64(3600))})
		http.Error(w, refusal.Body.String(), refusal.Code)
	})
	failed, _, err := lake.direct.OpenRun(t.Context(), spec.OpenRunRequest{})
	require.NoError(t, err)
	_, err = lake.direct.FailRun(t.Context(), failed.ID, spec.FailRunRequest{})
	require.NoError(t, err)
	ids <- failed.ID

	var stdout strings.Builder
	args := []string{"run", "--json", "--uri", lake.proxy, "--resume", failed.ID, "--lease", "3s", "--", "cat"}
	status := run(t.Context(), args, stdin, &stdout, watcher{"no longer open", input})
	require.Equal(t, term.ExitFailed, status, stdout.String())
	require.Equal(t, spec.RunOpen, lake.onlyRun().State)
}

// watcher is a standard error that closes the command's input when text is written to it.
type watcher struct {
	text  string
	input io.Closer
}

func (w watcher) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		return len(line), w.input.Close()
	}
	return len(line), nil
}

func TestRunHeartbeatsThroughAnOutage(t *testing.T) {
	stdin, input := io.Pipe()
	lake := newFlakyLake(t, "heartbeat", func(n int32, w http.ResponseWriter, pass func(http.ResponseWriter)) {
		if n == 1 {
			dropAnswer(pass)
		}
		pass(w)
		_ = input.Close() // the command ends only once a heartbeat has followed the lost one
	})
	status, stdout := lake.wrap(t.Context(), stdin, "--lease", "6s")
	require.Equal(t, term.ExitDone, status, stdout)
	require.Equal(t, spec.RunCommitted, lake.onlyRun().State)
}
