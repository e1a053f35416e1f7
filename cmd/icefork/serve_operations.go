package main

import (
	"io"
	"log/slog"

	"github.com/spf13/pflag"
)

// operationsSettings say how a server is watched, and how much it takes on.
type operationsSettings struct {
	profileAddress string
}

func (s *operationsSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.profileAddress, "profile-listen", "", "a loopback address that serves Go's profiles at /debug/pprof/, without authentication (default: none)")
}

func (s *operationsSettings) logger(to io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(to, nil))
}
