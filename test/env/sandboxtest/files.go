package sandboxtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("LANDFALL_BINARY"); path != "" {
		return path, nil
	}
	root, err := toolbox.Root()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "landfall-binary-")
	if err != nil {
		return "", err
	}
	onExit(func() error { return os.RemoveAll(dir) })
	path := filepath.Join(dir, "landfall")
	build := exec.Command("go", "build", "-o", path, "./cmd/landfall")
	build.Dir = root
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build landfall: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the path of a static landfall: $LANDFALL_BINARY, or else one built for this process.
func Binary(t testing.TB) string {
	t.Helper()
	skipBelow(t, apiTier, "needs another program")
	path, err := binary()
	check(t, err)
	return path
}

// Tool returns the path of a program such as kubectl, helm4, kcat or chromium, installing it first if need be.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if name == "chromium" {
		skipBelow(t, fullTier, "needs a browser")
	}
	skipBelow(t, apiTier, "needs another program")
	path, err := toolbox.Path(t.Context(), name)
	check(t, err)
	return path
}

// SharedDir returns the path of ../shared/SUB beside the checkout, and skips the test if there is no ../shared.
func SharedDir(t testing.TB, sub string) string {
	t.Helper()
	root, err := toolbox.Root()
	check(t, err)
	path := filepath.Join(root, "..", "shared", sub)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("missing ../shared/%s, which is kept outside the project", sub)
	}
	return path
}
