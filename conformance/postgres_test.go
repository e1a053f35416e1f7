//go:build conformance

package conformance

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/conformance/parts"
)

// The tests of the store, and of what stands on it, take their database from the environment.
func TestTheLakesOwnTestsPassOnPostgres(t *testing.T) {
	// What these tests check does not depend on the disk.
	postgres, err := parts.StartPostgres("fsync=off", "max_connections=300")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Close()) })

	suite := exec.Command("go", "test", "-vet=off", "-count=1", "-tags=disable_grpc_modules,conformance",
		"./branching/store", "./branching", "./branching/runs", "./branching/retention", "./branching/upkeep", "./server")
	suite.Dir, suite.Env = "..", append(os.Environ(), "ICEFORK_TEST_POSTGRES="+postgres.URL("postgres"))
	output, err := suite.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Logf("%s", output)
}
