package main

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server"
)

// authSettings say who can reach the server.
type authSettings struct {
	address string
}

func (s *authSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.address, "listen", "127.0.0.1:8181", "the address, on loopback")
}

// listen also returns the server's URL.
func (s *authSettings) listen(ctx context.Context) (net.Listener, string, error) {
	listener, err := listenOnLoopback(ctx, s.address)
	if err != nil {
		return nil, "", err
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// apply gives the server's options their authentication.
func (s *authSettings) apply(_ context.Context, _ *branching.Lake, _ *server.Options) error {
	return nil
}

func listenOnLoopback(ctx context.Context, address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usageErrorf("--listen takes host:port: %w", err)
	}
	if !server.IsLoopback(host) {
		return nil, usageErrorf("--listen %q is refused: without authentication the server listens on loopback only, as in 127.0.0.1:8181", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}
