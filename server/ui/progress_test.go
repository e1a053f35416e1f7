package ui_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/server/jobs"
)

// impatient returns a visitor who sees each page of progress, on a server that shows one at once.
func impatient(lake *laketest.Lake) visitor {
	registry := jobs.New(lake.Lake, jobs.Options{MaxWait: time.Millisecond})
	listening := httptest.NewServer(server.New(lake.Lake, server.Options{
		Jobs: registry, Log: slog.New(slog.DiscardHandler),
	}))
	lake.T.Cleanup(registry.Close)
	lake.T.Cleanup(listening.Close)
	v := site{lake, listening.URL}.visitor()
	v.seesProgress = true
	return v
}

// hold makes the lake wait whenever it reads the time, until release is called.
func hold(lake *laketest.Lake) (release func()) {
	released := make(chan struct{})
	lake.Clock.OnRead = func() { <-released }
	release = sync.OnceFunc(func() { close(released) })
	lake.T.Cleanup(release)
	return release
}

func TestASlowPageShowsProgressAndThenItself(t *testing.T) {
	lake := withWork(newLake(t))
	v := impatient(lake)
	release := hold(lake)
	waiting := v.get(compareWork).says(http.StatusAccepted, "Nothing is being changed")
	release()
	ready := waiting.awaited().says(200, "Ready to merge")
	require.Equal(t, compareWork, ready.form("Merge into main").fields.Get("back"))
	ready.follow(openRows).awaited().says(200, "1 added")
	v.get("/ui/table?name=sales.gone").awaited().says(404, "sales.gone")
}

func TestASlowMergeShowsProgressAndLandsOnce(t *testing.T) {
	lake := withWork(newLake(t))
	ready, parents := impatient(lake).get(compareWork).awaited(), []string{lake.Head("main"), lake.Head("work")}
	release := hold(lake)
	waiting := ready.press("Merge into main", "message", "Two\r\nlines\x1b").says(http.StatusAccepted, "lands whole")
	waiting.press("Check again").says(http.StatusAccepted)
	release()
	waiting.awaited().says(200, "Merged.")
	require.Equal(t, "/ui/merge?stop=yes", waiting.form("Stop").action)
	waiting.press("Stop").awaited().says(200, "Merged.")
	require.Equal(t, parents, ready.parents("main"))
	require.Equal(t, "Two\r\nlines\x1b", lake.HeadCommit("main").Message)
}

func TestAMergeThatWasStoppedNeverLands(t *testing.T) {
	s := serve(withWork(newLake(t)), nil)
	v := s.visitor()
	merge := v.get(compareWork).form("Merge into main")
	stop := merge
	stop.action += "?stop=yes"
	v.submit(stop).says(409, "nothing was changed")
	v.submit(merge).says(409, "nothing was changed").follow("Go back").says(200, "Ready to merge")
	require.Equal(t, []int64{1, 2}, s.IDs("main"))
}
