package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func newConnectCommand(a *app) *cobra.Command {
	engines := map[string]func(uri, ref string) string{
		"spark": sparkSettings, "trino": trinoSettings, "pyiceberg": pyicebergSettings, "duckdb": duckdbSettings,
	}
	names := slices.Sorted(maps.Keys(engines))
	return &cobra.Command{
		Use:     "connect spark|trino|pyiceberg|duckdb [REF]",
		Short:   "Print the settings that point an engine at a ref",
		Long:    "Print the settings that point an engine at a ref, by default the active branch. Only a branch takes writes.",
		Example: "  icefork connect pyiceberg etl/backfill\n  icefork connect trino v1.0 > etc/catalog/icefork.properties",
		Args:    arguments(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return names, cobra.ShellCompDirectiveNoFileComp
			}
			return firstArguments(2, a.completeRefs)(cmd, args, typed)
		},
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			settingsFor, known := engines[args[0]]
			if !known {
				return usageErrorf("unknown engine %q: choose one of %s", args[0], strings.Join(names, ", "))
			}
			ref, err := a.ref(ctx, optional(args, 1))
			if err != nil {
				return err
			}
			if escapeControls(ref) != ref {
				return usageErrorf("%q is not a ref", ref)
			}
			settings := settingsFor(a.client.URI(), ref)
			answer := map[string]string{"engine": args[0], "uri": a.client.URI(), "warehouse": ref, "settings": settings}
			return a.answer(answer, func() { a.out.text("", settings) })
		}),
	}
}

// pyicebergSettings is Python, which reads Go's quoted strings as Go does.
func pyicebergSettings(uri, ref string) string {
	return fmt.Sprintf(`from pyiceberg.catalog import load_catalog
catalog = load_catalog("icefork", type="rest", uri=%q, warehouse=%q)
`, uri, ref)
}

func sparkSettings(uri, ref string) string {
	command := "# Needs the iceberg-spark-runtime jar. pyspark and spark-submit take the same flags.\nspark-sql"
	for _, setting := range []string{
		"spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
		"spark.sql.catalog.icefork=org.apache.iceberg.spark.SparkCatalog",
		"spark.sql.catalog.icefork.type=rest",
		"spark.sql.catalog.icefork.uri=" + uri,
		"spark.sql.catalog.icefork.warehouse=" + ref,
		// A cached table misses merges for as long as it is read at least every 30 seconds.
		"spark.sql.catalog.icefork.cache-enabled=false",
		"spark.sql.defaultCatalog=icefork",
	} {
		command += " \\\n  --conf " + shellQuote(setting)
	}
	return command + "\n"
}

func trinoSettings(uri, ref string) string {
	return fmt.Sprintf(`# etc/catalog/icefork.properties
connector.name=iceberg
iceberg.catalog.type=rest
iceberg.rest-catalog.uri=%s
iceberg.rest-catalog.warehouse=%s
iceberg.rest-catalog.nested-namespace-enabled=true
# For a warehouse on local disk. Trino reads no file system that is not enabled here.
fs.native-local.enabled=true
local.location=/
`, javaPropertyValue(uri), javaPropertyValue(ref))
}

func duckdbSettings(uri, ref string) string {
	return fmt.Sprintf(`INSTALL iceberg;
LOAD iceberg;
ATTACH %s AS icefork (TYPE iceberg, ENDPOINT %s, AUTHORIZATION_TYPE 'none');
`, sqlQuote(ref), sqlQuote(uri))
}
