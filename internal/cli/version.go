package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func newVersion(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print Landfall's version", Args: cobra.NoArgs}
	output := addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if output.isJSON() {
			return a.out.JSON(map[string]string{"version": currentVersion(), "go": runtime.Version(), "platform": platform})
		}
		a.out.Printf("landfall %s (%s, %s)\n", currentVersion(), runtime.Version(), platform)
		return nil
	}
	return cmd
}
