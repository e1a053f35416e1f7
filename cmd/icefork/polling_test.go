package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// scriptedServer responds to call number n, from 1, with the body that answer returns. An empty body is a 503.
func scriptedServer(t *testing.T, answer func(n int32, r *http.Request) string) string {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := answer(calls.Add(1), r)
		if body == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func jobJSON(fields string) string {
	return `{"id": "j1", "apply": true, "horizon": "2025-05-19T00:00:00Z", ` + fields + `}`
}

func TestInterruptedGCSaysHowToFollowTheJobAgain(t *testing.T) {
	for name, interruptedCall := range map[string]int32{"starting": 1, "polling": 2} {
		ctx, interrupt := context.WithCancel(t.Context())
		uri := scriptedServer(t, func(n int32, _ *http.Request) string {
			if n == interruptedCall {
				interrupt()
			}
			return jobJSON(`"state": "running", "phase": "marking"`)
		})
		var stderr strings.Builder
		require.Equal(t, term.ExitFailed, run(ctx, []string{"gc", "--apply", "--uri", uri}, nil, io.Discard, &stderr), name)
		require.Contains(t, stderr.String(),
			"the collection goes on\nFollow it again with: icefork --uri "+uri+" gc --job j1\n", name)
		interrupt()
	}
}

func TestGCShowsProgressThroughAnOutageAndFailsWithItsJob(t *testing.T) {
	answers := []string{
		jobJSON(`"state": "running", "phase": "marking"`), "",
		jobJSON(`"state": "running", "phase": "sweeping", "listed-files": 1200, "files": 2, "bytes": 3000`),
		jobJSON(`"state": "failed", "files": 3, "bytes": 4000, "error": "cannot delete \u001b[2J"`),
	}
	uri := scriptedServer(t, func(n int32, _ *http.Request) string { return answers[n-1] })
	var stdout, stderr strings.Builder
	require.Equal(t, term.ExitFailed, run(t.Context(), []string{"gc", "--apply", "--uri", uri}, nil, &stdout, &stderr))
	require.Empty(t, stdout.String())
	require.Contains(t, stderr.String(), "sweeping, 1,200 files looked at, 2 freed (3.0 kB)\n")
	require.Contains(t, stderr.String(), "failed: cannot delete \\x1b[2J\nIt had freed 4.0 kB in 3 files")
}

func TestFollowingEventsPrintsEachOnceThroughAnOutage(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	uri := scriptedServer(t, func(n int32, r *http.Request) string {
		if n == 2 {
			return ""
		}
		pages := map[string]string{"after=7": `[{"id": 8}]`, "after=8": `[{"id": 9}], "next-page-token": "p"`}
		next, more := pages[r.URL.RawQuery]
		if !more {
			interrupt()
			return ""
		}
		return `{"events": ` + next + `}`
	})
	var stdout strings.Builder
	args := []string{"events", "--follow", "--after", "7", "--json", "--uri", uri}
	require.Equal(t, term.ExitDone, run(ctx, args, nil, &stdout, io.Discard))
	var ids []int64
	for events := json.NewDecoder(strings.NewReader(stdout.String())); events.More(); {
		var event spec.Event
		require.NoError(t, events.Decode(&event))
		ids = append(ids, event.ID)
	}
	require.Equal(t, []int64{8, 9}, ids)
}
