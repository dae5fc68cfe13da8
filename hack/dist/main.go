// Command dist builds the release archives, their checksums and a krew manifest. Run it from the checkout's root.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	version := flag.String("version", "dev", "the version to build in")
	platforms := flag.String("platforms", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64", "what to build for")
	baseURL := flag.String("url", "",
		"where the archives will be published, for the krew manifest (default: the output folder, as a file URL)")
	out := flag.String("out", "dist", "the output folder")
	trimpath := flag.Bool("trimpath", true, "leave this machine's paths out; false reuses the build cache of other builds")
	flag.Parse()
	if err := build(*version, strings.Fields(*platforms), *baseURL, *out, *trimpath); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func build(version string, platforms []string, baseURL, out string, trimpath bool) error {
	out, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	if baseURL == "" {
		baseURL = "file://" + filepath.ToSlash(out)
	}
	checksums := ""
	krew := fmt.Sprintf(krewHead, semver(version))
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		if system == "" || architecture == "" {
			return fmt.Errorf("%q is not a platform such as linux/amd64", platform)
		}
		program := "landfall"
		name := fmt.Sprintf("landfall_%s_%s_%s.tar.gz", version, system, architecture)
		pack := tarball
		if system == "windows" {
			program = "landfall.exe"
			name = strings.TrimSuffix(name, ".tar.gz") + ".zip"
			pack = zipFile
		}
		fmt.Println("building", name)
		binary, err := compile(system, architecture, version, trimpath)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		licence, err := os.ReadFile("LICENSE")
		if err != nil {
			return err
		}
		archive, err := pack([]member{{program, 0o755, binary}, {"LICENSE", 0o644, licence}})
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		sum := sha256.Sum256(archive)
		checksums += fmt.Sprintf("%x  %s\n", sum, name)
		krew += fmt.Sprintf(krewPlatform, system, architecture, strings.TrimSuffix(baseURL, "/")+"/"+name, sum, program)
	}
	if err := os.WriteFile(filepath.Join(out, "checksums.txt"), []byte(checksums), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, "landfall.yaml"), []byte(krew), 0o644)
}

func compile(system, architecture, version string, trimpath bool) ([]byte, error) {
	dir, err := os.MkdirTemp("", "landfall-dist-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "landfall")
	ldflags := "-s -w -X github.com/landfall-dev/landfall/internal/cli.version=" + version
	cmd := exec.Command("go", "build", fmt.Sprintf("-trimpath=%t", trimpath), "-o", path, "-ldflags", ldflags, "./cmd/landfall")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// semver turns the name of an untagged commit into a semantic version, since krew accepts nothing else.
func semver(version string) string {
	if regexp.MustCompile(`^v\d+\.\d+\.\d+`).MatchString(version) {
		return version
	}
	return "v0.0.0-g" + version
}

const krewHead = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: landfall
spec:
  version: %q
  shortDescription: Deploy, and learn quickly whether it arrived
  description: |
    Applies manifests, follows the rollout to a verdict, says why it failed, and rolls back.
    Also shows releases as graphs, drains nodes and feeds changes to other systems.
  platforms:
`

const krewPlatform = `  - selector:
      matchLabels: {os: %s, arch: %s}
    uri: %q
    sha256: "%x"
    bin: %s
`
