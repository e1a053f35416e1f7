package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/server/escape"
)

// serveSettings are all that a server is made from. Only addFlags gives them their defaults.
type serveSettings struct {
	lakeSettings
	auth       authSettings
	upkeep     upkeepSettings
	operations operationsSettings
	server     server.Options

	// ready is called with the server's URL and warehouse once the server accepts requests.
	ready func(uri, warehouse string) error
}

// NewServeCommand returns "icefork serve".
func NewServeCommand(a *command.App) *cobra.Command {
	var s serveSettings
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the catalog",
		Long: `Run the catalog, until SIGINT or SIGTERM.

Each flag has an environment variable: --data-dir is ICEFORK_DATA_DIR.
The variable of a repeatable flag takes several values, separated by commas.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flagsFromEnvironment(cmd.LocalFlags()); err != nil {
				return err
			}
			s.ready = func(uri, warehouse string) error { return s.announce(cmd.OutOrStdout(), uri, warehouse, a.JSON) }
			return s.serve(cmd.Context(), cmd.ErrOrStderr())
		},
	}
	s.addFlags(cmd.Flags())
	return cmd
}

func (s *serveSettings) addFlags(flags *pflag.FlagSet) {
	s.lakeSettings.addFlags(flags)
	s.addBudgetFlag(flags)
	s.addRowWorkFlag(flags)
	s.addTrinoFlag(flags)
	s.auth.addFlags(flags)
	s.upkeep.addFlags(flags)
	s.operations.addFlags(flags)
	s.server.DefaultNamespace = "default"
	flags.Var(textFlag{&s.server.DefaultNamespace, readNamespace}, "default-namespace",
		"where a bare table name resolves in the CLI and SDKs")
	flags.BoolVar(&s.server.Catalog.FilesInTableLocation, "files-in-table-location", false,
		"keep a table's files under its location, where Trino's orphan removal deletes those of other branches")
}

// serve runs the server until ctx ends.
func (s *serveSettings) serve(ctx context.Context, logs io.Writer) (err error) {
	s.server.Log = s.operations.logger(logs)
	listener, uri, err := s.auth.listen(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	stopProfiler, err := s.operations.startProfiler(ctx, s.server.Log)
	if err != nil {
		return err
	}
	defer stopProfiler()
	lake, closeLake, err := s.openLake(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeLake()) }()
	if s.server.Collector, err = s.openCollector(ctx, lake, s.server.Log); err != nil {
		return err
	}
	files := lake.Files().Warehouse()
	s.operations.apply(ctx, &s.server)
	s.server.Jobs = s.server.Operations.NewJobs(lake)
	defer s.server.Jobs.Close()
	if err := s.auth.apply(ctx, lake, &s.server); err != nil {
		return err
	}
	if err := s.storage.apply(ctx, files, &s.server); err != nil {
		return err
	}
	stopUpkeep, err := s.upkeep.start(ctx, lake, &s.server)
	if err != nil {
		return err
	}
	defer stopUpkeep()
	if err := s.ready(uri, files.Root()); err != nil {
		return err
	}
	return s.operations.serveUntilDone(ctx, listener, server.New(lake, s.server), s.server.Log)
}

func (s *serveSettings) announce(out io.Writer, uri, warehouse string, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(map[string]string{"uri": uri, "warehouse": warehouse})
	}
	snippet := engines.PyIceberg(engines.Connection{URI: uri, Ref: command.MainBranch, Authenticated: s.auth.isOn()})
	_, err := fmt.Fprintf(out, "Icefork is serving on %s\nIts tables are in %s\n\nTo connect from Python:\n\n%s\n",
		uri, escape.Line(warehouse), snippet)
	return err
}
