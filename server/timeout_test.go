package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/server"
)

// Each write is kept in the store's queue until its time has run out. On a slow machine
// it may time out before it gets there, and must then have changed nothing.
func TestAWriteThatIsStoredAfterItsTimeoutSucceeds(t *testing.T) {
	s := salesSite(t)
	limited, timeout := s, time.Duration(0)
	allow := func(limit time.Duration) {
		options := s.options
		options.Operations = server.Operations{RequestTimeout: limit}
		limited, timeout = startSite(t, s.lake.Folder, options), limit
	}
	allow(25 * time.Millisecond)
	refs := func() string { return s.get("/v1/branches").body + s.get("/v1/tags").body }
	for _, w := range append(s.everyWrite(), step{201, "POST /v1/runs", `{}`}) {
		before := refs()
		for {
			blocking, lake, pause := make(chan struct{}, 1), limited.lake, 2*timeout
			go func() {
				_ = lake.Store().Write(t.Context(), func(*store.Tx) error {
					blocking <- struct{}{}
					time.Sleep(pause)
					return nil
				})
			}()
			<-blocking
			r := limited.send(w.call, w.body)
			if r.status == w.status {
				break
			}
			require.Equal(t, 503, r.status, "%s: %s", w.call, r.body)
			require.Contains(t, r.body, "--request-timeout")
			require.Equal(t, before, refs(), w.call)
			allow(timeout * 3 / 2)
		}
		require.NotEqual(t, before, refs(), w.call)
	}
}
