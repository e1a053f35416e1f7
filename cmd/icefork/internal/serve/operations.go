package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/server/jobs"
	"github.com/icefork/icefork/server/request"
)

const (
	shutdownGrace = 30 * time.Second
	// maxHeaderBytes has room for a commit's message and properties with every byte percent-encoded, and a token.
	maxHeaderBytes = 256 << 10
)

// operationsSettings configure a server's logs, profiles and limits.
type operationsSettings struct {
	server.Operations
	logAsJSON      bool
	logLevel       slog.Level
	drainDelay     time.Duration
	profileAddress string
}

func (s *operationsSettings) addFlags(flags *pflag.FlagSet) {
	add := func(name, placeholder, fallback, usage string, set func(string) error) {
		flags.VarPF(term.NewFlag(placeholder, set), name, "", usage).DefValue = fallback
	}
	add("log-format", "text|json", "text", "the form of the log, which goes to standard error", s.setLogFormat)
	add("log-level", "debug|info|warn|error", "info", "the least level that is logged", s.setLogLevel)
	flags.BoolVar(&s.LogRequests, "log-requests", false, "log every request at the info level, and not only at debug")

	s.RequestTimeout = server.DefaultRequestTimeout
	flags.Var((*term.DurationFlag)(&s.RequestTimeout), "request-timeout",
		"when a request that has changed nothing yet is ended with a 503")
	s.JobTimeout = jobs.DefaultTimeout
	flags.Var((*term.DurationFlag)(&s.JobTimeout), "job-timeout",
		"the same for a row diff or a merge that goes on as a job, as those of the CLI, the clients and the UI do")
	add("max-requests", "int", strconv.Itoa(server.DefaultMaxRequests),
		"how many requests can be under way; more get a 503", s.setMaxRequests)
	add("max-body-memory", "size", humanize.IBytes(server.DefaultMaxBodyMemory),
		"how much the request bodies of over 64 KiB can hold together; more get a 503", s.setMaxBodyMemory)
	flags.Var((*term.DurationFlag)(&s.drainDelay), "drain-delay",
		"how long to go on serving after a signal, with /readyz failing, so that a load balancer can notice; no "+
			"time if not set")
	flags.StringVar(&s.profileAddress, "profile-listen", "",
		"a loopback address that serves Go's profiles at /debug/pprof/, without authentication (default: none)")
}

func (s *operationsSettings) setLogFormat(text string) error {
	if text != "text" && text != "json" {
		return errors.New("choose text or json")
	}
	s.logAsJSON = text == "json"
	return nil
}

func (s *operationsSettings) setLogLevel(text string) error {
	if s.logLevel.UnmarshalText([]byte(text)) != nil {
		return errors.New("choose debug, info, warn or error")
	}
	return nil
}

func (s *operationsSettings) setMaxRequests(text string) (err error) {
	if s.MaxRequests, err = input.Count(text); err != nil || s.MaxRequests < 1 {
		return errors.New("it is a whole number from 1")
	}
	return nil
}

func (s *operationsSettings) setMaxBodyMemory(text string) error {
	size, err := input.Size(text)
	if err != nil {
		return err
	}
	if size < request.MaxBodyBytes {
		return fmt.Errorf("it is a size such as 512MiB, with room for one body of %s", humanize.IBytes(request.MaxBodyBytes))
	}
	s.MaxBodyMemory = size
	return nil
}

func (s *operationsSettings) logger(to io.Writer) *slog.Logger {
	return server.NewLogger(to, s.logAsJSON, s.logLevel)
}

// apply gives the server's options their limits. The server drains once ctx ends.
func (s *operationsSettings) apply(ctx context.Context, options *server.Options) {
	options.Operations = s.Operations
	options.Operations.Draining = ctx.Done()
}

// serveUntilDone lets the requests under way finish once ctx ends.
func (s *operationsSettings) serveUntilDone(
	ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger,
) error {
	// There is no WriteTimeout: it counts from the request, and would cut off the answer to a slow commit.
	served := &http.Server{
		Handler:           handler,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: 30 * time.Second,
		ReadTimeout:       s.RequestTimeout,
		// Longer than clients keep a connection, so that none is closed just as a commit is sent on it.
		IdleTimeout: 15 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- served.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	if s.drainDelay > 0 {
		log.Info("draining", "for", s.drainDelay)
		time.Sleep(s.drainDelay)
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := served.Shutdown(grace); err != nil {
		return errors.Join(fmt.Errorf("requests were still running after %s", shutdownGrace), served.Close())
	}
	return nil
}
