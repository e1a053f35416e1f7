package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
)

const lakeURI = "http://127.0.0.1:8181"

func usePyIcebergConfig(t *testing.T, content string) {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, pyicebergFile), []byte(content), 0o600))
	t.Setenv(pyicebergHome, home)
}

func TestPyIcebergsDefaultCatalogJoinsTheRun(t *testing.T) {
	usePyIcebergConfig(t, "Default-Catalog: Prod-EU\n")
	env, _, err := pointPyIceberg([]string{"pyiceberg_catalog__prod-eu__warehouse=main", "OTHER=1"}, nil, lakeURI,
		"main", "work", command.Credentials{})
	require.NoError(t, err)
	require.Equal(t, []string{
		"OTHER=1",
		"PYICEBERG_CATALOG__DEFAULT__TYPE=rest", "PYICEBERG_CATALOG__DEFAULT__URI=" + lakeURI,
		"PYICEBERG_CATALOG__DEFAULT__WAREHOUSE=work",
		"PYICEBERG_CATALOG__PROD_EU__TYPE=rest", "PYICEBERG_CATALOG__PROD_EU__URI=" + lakeURI,
		"PYICEBERG_CATALOG__PROD_EU__WAREHOUSE=work",
	}, env)

	env, _, err = pointPyIceberg(nil, []string{"lake"}, lakeURI, "main", "work", command.Credentials{})
	require.NoError(t, err)
	require.NotContains(t, strings.Join(env, " "), "PROD", "a named catalog is the only one")
}

func TestEveryCatalogOnTheTargetJoinsTheRun(t *testing.T) {
	usePyIcebergConfig(t, `catalog:
  lake: {uri: "http://localhost:8181/", warehouse: Main}
  bare: {uri: "http://127.0.0.1:8181"}
  moved: {uri: "http://127.0.0.1:8181", warehouse: main}
  past: {uri: "http://127.0.0.1:8181", warehouse: v1.0}
  other: {uri: "http://127.0.0.1:8282", warehouse: main}`)
	env, _, err := pointPyIceberg([]string{
		"PYICEBERG_CATALOG__MOVED__WAREHOUSE=dev", "PYICEBERG_CATALOG__FROM_ENV__URI=" + lakeURI,
	}, nil, lakeURI, "main", "work", command.Credentials{})
	require.NoError(t, err)
	var joined []string
	for _, entry := range env {
		if name, joins := strings.CutSuffix(entry, "__WAREHOUSE=work"); joins {
			joined = append(joined, strings.TrimPrefix(name, "PYICEBERG_CATALOG__"))
		}
	}
	require.ElementsMatch(t, []string{"DEFAULT", "LAKE", "BARE", "FROM_ENV"}, joined)
}

func TestACatalogThatNoVariableCanSpellGetsACopyOfTheSettings(t *testing.T) {
	usePyIcebergConfig(t,
		"catalog:\n  My_Lake:\n    Warehouse: main\n    s3.access-key-id: 007\n  glue:\n    type: glue\n")
	env, cleanUp, err := pointPyIceberg(nil, []string{"MY_lake"}, lakeURI, "main", "work", command.Credentials{})
	require.NoError(t, err)
	require.Len(t, env, 1)
	home := strings.TrimPrefix(env[0], pyicebergHome+"=")
	content, err := os.ReadFile(filepath.Join(home, pyicebergFile))
	require.NoError(t, err)
	require.YAMLEq(t, `{catalog: {glue: {type: glue},
  my_lake: {type: rest, uri: "`+lakeURI+`", warehouse: work, s3.access-key-id: "007"}}}`, string(content))
	cleanUp()
	require.NoDirExists(t, home)

	usePyIcebergConfig(t, "catalog: [")
	_, _, err = pointPyIceberg(nil, []string{"my_lake"}, lakeURI, "main", "work", command.Credentials{})
	require.ErrorContains(t, err, pyicebergFile)
}
