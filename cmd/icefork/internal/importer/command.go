package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/importsource"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
)

const maxImportParallel = 64

// NewImportCommand returns "icefork import".
func NewImportCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import {--from URL | --list FILE | NAME=LOCATION...}",
		Short: "Bring in the tables of another catalog, in one commit and without copying data",
		Long: `Bring in the namespaces, tables and views of an Iceberg REST catalog, or tables and views by their
metadata files. No file is copied or changed. All of it lands as one run, or nothing does.

Repeating it updates what has moved on at the source, and keeps what has changed only here. A table that
has changed on both sides, or a name that something else has, is a conflict (exit status 3) until --take resolves it.

A list is CSV whose rows are NAME,LOCATION or NAMESPACE,NAME,LOCATION, with commas, tabs or semicolons.
The server reads the files, so they must be in its warehouse or under one of its --allow-location roots.
GC stays out of the imported folders until "icefork adopt".`,
		Example: `  icefork import --from https://old.example.com/api/catalog --from-warehouse prod --dry-run
  icefork import --from http://127.0.0.1:8282 --namespace sales --exclude sales.scratch
  icefork import sales.orders=s3://lake/sales/orders/metadata/00042-9f1c.metadata.json
  icefork import --list tables.csv --take sales.orders=source`,
	}
	im := &importer{App: a, stdin: cmd.InOrStdin, from: importsource.Config{Headers: http.Header{}}}
	cmd.RunE = a.WithServer(func(ctx context.Context, args []string) error {
		if err := im.checkUsage(cmd, args); err != nil {
			return err
		}
		return im.run(ctx, args)
	})
	flags := cmd.Flags()
	// A flag's error quotes the bad value, so flags that may hold a secret are checked later.
	flags.StringVar(&im.from.URI, "from", "", "the `URL` of an Iceberg REST catalog, without /v1")
	flags.Var(term.NonBlank(&im.from.Warehouse, "NAME"), "from-warehouse", "the source's warehouse setting")
	flags.StringVar(&im.from.Token, "from-token", "", "a bearer `TOKEN` for the source (default: $"+fromTokenVariable+")")
	flags.StringVar(&im.from.Credential, "from-credential", "",
		"OAuth2 client credentials for the source, as `ID:SECRET` (default: $"+fromCredentialVariable+")")
	flags.StringVar(&im.from.OAuthURI, "from-oauth-uri", "",
		"the `URL` that gives tokens for the credential (default: the source's /v1/oauth/tokens)")
	flags.StringVar(&im.from.Scope, "from-scope", "catalog", "the OAuth2 `SCOPE` to ask for")
	flags.StringArrayVar(&im.headers, "from-header", nil,
		"a header for each request to the source and for a token, as `NAME=VALUE` (repeatable)")
	flags.Var(term.NonBlank(&im.list, "FILE"), "list", "a file of names and metadata locations, or - for standard input")
	term.AddNamesFlag(cmd, &im.filter.Namespaces, "namespace", "only this namespace, and those in it (repeatable)")
	term.AddNamesFlag(cmd, &im.filter.Excluded, "exclude", "leave out this table, view or namespace (repeatable)")
	command.AddRefFlag(cmd, &im.report.Target, "into", "BRANCH", a.CompleteBranches,
		"the branch on which the import lands (default: the active branch)")
	flags.Var(term.NewFlag("NAME=source|target", func(text string) error {
		parsed, err := command.ParseTake(text)
		if err != nil {
			return err
		}
		if parsed.Partitions != nil {
			return errors.New("an import takes whole tables")
		}
		im.takes = append(im.takes, parsed)
		return nil
	}), "take", "resolve the conflict of a table, or all in a namespace: "+
		"source discards what is here, and target keeps it (repeatable)")
	flags.BoolVar(&im.allowChanges, "allow-changes", false,
		"land even if the source catalog changes meanwhile, and only warn of that")
	im.from.Parallel = 8
	flags.Var((*term.CountFlag)(&im.from.Parallel), "parallel", "how many tables to work on at once")
	flags.BoolVar(&im.report.DryRun, "dry-run", false, "check every table, say what would happen, and change nothing")
	flags.StringVarP(&im.message, "message", "m", "", "the commit's message")
	return cmd
}

func (im *importer) checkUsage(cmd *cobra.Command, args []string) error {
	im.from.URI, im.from.OAuthURI = input.Unquote(im.from.URI), input.Unquote(im.from.OAuthURI)
	fromCatalog := cmd.Flags().Changed("from")
	if fromCatalog == (len(args) > 0 || im.list != "") {
		return term.UsageErrorf("name one source: a catalog with --from, or metadata files with --list or as NAME=LOCATION")
	}
	if fromCatalog && im.from.URI == "" {
		return term.UsageErrorf("invalid --from: %w", term.ErrBlank)
	}
	catalogFlags := []string{
		"from-warehouse", "from-token", "from-credential", "from-oauth-uri", "from-scope", "from-header", "allow-changes",
	}
	for _, name := range catalogFlags {
		if !fromCatalog && cmd.Flags().Changed(name) {
			return term.UsageErrorf("--%s needs --from", name)
		}
	}
	if im.from.Parallel > maxImportParallel {
		return term.UsageErrorf("--parallel is 1 to %d", maxImportParallel)
	}
	for _, header := range im.headers {
		name, value, found := strings.Cut(header, "=")
		if !found || name == "" || strings.ContainsAny(name, ": ") {
			return term.UsageErrorf("write --from-header as NAME=VALUE")
		}
		im.from.Headers.Add(name, value)
	}
	return nil
}

func (im *importer) commitMessage() string {
	switch {
	case im.message != "":
		return im.message
	case im.catalog != nil:
		return fmt.Sprintf("Import from %s\n\n%s", im.from.URI, im.report.tally())
	}
	return "Import from metadata files\n\n" + im.report.tally()
}
