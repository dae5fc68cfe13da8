package manifest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

// bundles returns the directory of the install bundles that are kept outside the project.
func bundles(t *testing.T) string {
	t.Helper()
	dir := filepath.Join("..", "..", "shared", "manifests")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the outside bundles are not in ../shared/manifests")
	}
	return dir
}

func TestRealBundlesAreValid(t *testing.T) {
	t.Parallel()
	reader := manifest.Reader{Recursive: true, Warn: func(warning *manifest.Error) { t.Error(warning) }}
	objects, err := reader.Read(t.Context(), bundles(t))
	if err != nil {
		t.Fatal(err)
	}
	if want := 131 + 59; len(objects) != want {
		t.Errorf("read %d objects, want %d", len(objects), want)
	}
	if err := manifest.Validate(objects); err != nil {
		t.Error(err)
	}
}
