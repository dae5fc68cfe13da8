// Landfall takes a change into a Kubernetes cluster and says whether it arrived.
package main

import (
	"os"

	"github.com/landfall-dev/landfall/internal/base/gctune"
	"github.com/landfall-dev/landfall/internal/cli"
)

func main() {
	gctune.Start()
	os.Exit(cli.Main())
}
