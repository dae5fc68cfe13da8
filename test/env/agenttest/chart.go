package agenttest

import (
	"os"
	"path/filepath"
	"testing"
)

// WriteChart returns the folder of a chart named "shop" with one template, templates/all.yaml. More files follow as
// pairs of a name and a content.
func WriteChart(t testing.TB, template string, more ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "shop")
	files := append([]string{"Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.2.3\n", "templates/all.yaml", template}, more...)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		Check(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}
