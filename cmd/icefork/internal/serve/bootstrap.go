package serve

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/auth"
)

var errNoLakeToBootstrap = errors.New(
	"no lake is in that database: give the server's --data-dir or --database, after its first start")

// NewBootstrapCommand returns "icefork principal bootstrap".
func NewBootstrapCommand(a *command.App) *cobra.Command {
	var (
		lake       lakeSettings
		signOutAll bool
	)
	cmd := &cobra.Command{
		Use:   "bootstrap [NAME]",
		Short: "Make an administrator straight in the database, and print its credential",
		Long: `Make an administrator straight in the database, and print its credential.

This makes the first principal of a lake, and lets back in an operator who has lost
every credential. NAME, by default admin, gets the admin role and a new secret, whether
or not it exists. It takes access to the database, and servers may keep running.
The flags have environment variables, as those of serve do.`,
		Example: "  export ICEFORK_CREDENTIAL=$(icefork principal bootstrap --data-dir /var/lib/icefork)",
		Args:    term.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := flagsFromEnvironment(cmd.LocalFlags()); err != nil {
				return err
			}
			ctx, address := cmd.Context(), lake.databaseAddress()
			// Opening would create the file, and no server would accept the credential.
			if _, err := os.Stat(address); errors.Is(err, os.ErrNotExist) && !strings.Contains(address, "://") {
				return errNoLakeToBootstrap
			}
			database, err := store.Open(ctx, address)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, database.Close()) }()
			main, err := database.Ref(ctx, ref.Main)
			if err != nil {
				return err
			}
			if main == nil {
				return errNoLakeToBootstrap
			}
			name := cmp.Or(term.OptionalArg(args, 0), "admin")
			admin, err := auth.MakeAdmin(ctx, database, name, signOutAll, time.Now())
			if err != nil {
				return err
			}
			return a.AnswerCredential(admin)
		},
	}
	cmd.Flags().Var(dataDirFlag(&lake.dataDir), "data-dir", "the server's --data-dir")
	cmd.Flags().Var(locationFlag(&lake.database), "database", "the server's --database")
	cmd.Flags().BoolVar(&signOutAll, "new-signing-key", false,
		"also end every token that the lake has issued, as after a backup has leaked")
	return cmd
}
