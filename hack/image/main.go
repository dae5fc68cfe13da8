// Command image builds the agent's container image, and pushes it or saves it.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/landfall-dev/landfall/test/env/image"
)

func main() {
	binary := flag.String("binary", "bin/landfall", "a static Linux build of landfall")
	roots := flag.String("roots", "", "a file of the certificates that the agent trusts")
	tag := flag.String("tag", "landfall:dev", "the image's name")
	output := flag.String("o", "", "save an archive for 'docker load' or 'kind load image-archive', and push nothing")
	flag.Parse()
	if err := run(*binary, *roots, *tag, *output); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(binary, roots, tag, output string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	built, err := image.Build(binary, roots)
	if err != nil {
		return err
	}
	if output != "" {
		return tarball.WriteToFile(output, reference, built)
	}
	return remote.Write(reference, built, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}
