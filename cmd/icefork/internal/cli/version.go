package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

// NewVersionCommand returns "icefork version".
func NewVersionCommand(a *command.App, release string) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  term.Args(0, 0),
		RunE: func(*cobra.Command, []string) error {
			version := buildVersion(release)
			platform := runtime.GOOS + "/" + runtime.GOARCH
			answer := map[string]string{"version": version, "go": runtime.Version(), "platform": platform}
			return a.Answer(answer, func() { a.Out.Line("icefork %s (%s, %s)", version, runtime.Version(), platform) })
		},
	}
}

// buildVersion returns the version that a release build set, or else the module's version.
func buildVersion(version string) string {
	info, ok := debug.ReadBuildInfo()
	if version != "dev" || !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return version
	}
	return info.Main.Version
}
