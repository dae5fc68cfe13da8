// Landfall takes a change into a Kubernetes cluster and says whether it arrived.
package main

import (
	"os"

	"github.com/landfall-dev/landfall/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
