package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/branching/sample"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

// NewDemoCommand returns "icefork demo".
func NewDemoCommand(a *command.App) *cobra.Command {
	// The demo takes the defaults of serve, and none of its flags or variables, which could name a real lake.
	var s serveSettings
	s.addFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a throw-away sample lake, to look around",
		Long: `Serve a throw-away sample lake, until SIGINT or SIGTERM.

It holds two weeks of a web shop in real Parquet files: branches to merge, a
conflict, a failed run and more. Open its address in a browser, or point an
engine or the other commands at it. The lake is in a temporary folder, which is
removed when the demo ends.`,
		Example: `  icefork demo
  icefork demo --listen 127.0.0.1:8282`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !s.auth.isOnLoopback() {
				return term.UsageErrorf(
					"the demo has no sign-in, so --listen takes a loopback address such as 127.0.0.1:8282, not %q", s.auth.address)
			}
			s.ready = func(uri, warehouse string) error { return announceDemo(cmd.OutOrStdout(), uri, warehouse, a.JSON) }
			return demo(cmd.Context(), &s, cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&s.auth.address, "listen", s.auth.address, "the address, on loopback")
	return cmd
}

func demo(ctx context.Context, s *serveSettings, logs io.Writer) (err error) {
	if s.dataDir, err = os.MkdirTemp("", "icefork-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.dataDir)) }()
	s.database = filepath.Join(s.dataDir, "icefork.db")
	s.storage.warehouse = filepath.Join(s.dataDir, "warehouse")
	s.server.DefaultNamespace = "sales"
	if err := sample.Write(ctx, s.database, s.storage.warehouse, time.Now()); err != nil {
		return fmt.Errorf("cannot write the sample lake: %w", err)
	}
	return s.serve(ctx, logs)
}

func announceDemo(out io.Writer, uri, warehouse string, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(map[string]string{"uri": uri, "warehouse": warehouse})
	}
	elsewhere := ""
	if uri != command.DefaultURI {
		elsewhere = "  export ICEFORK_URI=" + uri + "\n"
	}
	_, err := fmt.Fprintf(out, `Open %s in a browser to see the sample lake.

Or try these in another terminal:

%s  icefork branch list
  icefork merge fix/currency-rounding --into main --dry-run
  icefork connect pyiceberg

Ctrl-C ends the demo, and removes its lake.
`, uri, elsewhere)
	return err
}
