package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

func NewVersionCommand(a *command.App, linked string) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  term.Args(0, 0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			answer := map[string]string{"version": buildVersion(linked), "go": runtime.Version(), "platform": platform}
			return a.Answer(answer, func() {
				a.Out.Line("icefork %s (%s, %s)", buildVersion(linked), runtime.Version(), platform)
			})
		},
	}
}

// buildVersion prefers the version that a release build set to the module's.
func buildVersion(version string) string {
	info, ok := debug.ReadBuildInfo()
	if version != "dev" || !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return version
	}
	return info.Main.Version
}
