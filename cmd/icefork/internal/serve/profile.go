package serve

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"runtime"
	"time"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server"
)

// startProfiler serves Go's profiles, if the operator gave them an address.
func (s *operationsSettings) startProfiler(ctx context.Context, log *slog.Logger) (stop func(), err error) {
	if s.profileAddress == "" {
		return func() {}, nil
	}
	if host, _, err := net.SplitHostPort(s.profileAddress); err != nil || !server.IsLoopback(host) {
		return nil,
			term.UsageErrorf("--profile-listen %q is refused: profiles are served on loopback only, as in 127.0.0.1:6060",
				s.profileAddress)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.profileAddress)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --profile-listen", err)
	}
	// Sampled thinly, so that a profiled server behaves like any other.
	runtime.SetMutexProfileFraction(100)
	runtime.SetBlockProfileRate(int(time.Millisecond))

	// There is no /debug/pprof/cmdline, since a command line may hold a password.
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page can point its own host name at loopback.
		if !server.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "only localhost and loopback addresses are served", http.StatusForbidden)
			return
		}
		routes.ServeHTTP(w, r)
	})
	profiler := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = profiler.Serve(listener) }()
	log.Info("serving profiles", "url", "http://"+listener.Addr().String()+"/debug/pprof/")
	return func() { _ = profiler.Close() }, nil
}
