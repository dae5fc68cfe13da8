package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// largeConfigMaps writes fifty ConfigMaps that each hold 900 KiB of random base64.
func largeConfigMaps(b *testing.B, seed byte) string {
	path := filepath.Join(b.TempDir(), "large.yaml")
	file, err := os.Create(path)
	check(b, err)
	random, noise := rand.NewChaCha8([32]byte{seed}), make([]byte, 900<<10*3/4)
	for i := range 50 {
		_, _ = random.Read(noise)
		_, err := fmt.Fprintf(file, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: large-%d}\ndata:\n  file: %s\n",
			i, base64.StdEncoding.EncodeToString(noise))
		check(b, err)
	}
	check(b, file.Close())
	return path
}

func BenchmarkLargeObjects(b *testing.B) {
	cluster := sandboxtest.Private(b)
	namespace, first, second := cluster.Namespace(b), largeConfigMaps(b, 1), largeConfigMaps(b, 2)
	results := newTable(b, "fifty ConfigMaps of 900 KiB", "peak MiB", "target")
	for _, step := range []struct {
		name string
		code int
		args []string
	}{
		{"first apply", 0, []string{"apply", "--release", "large", "-f", first}},
		{"unchanged", 0, []string{"apply", "--release", "large", "-f", first}},
		{"diff, all changed", 1, []string{"diff", "--release", "large", "-f", second}},
		{"all changed", 0, []string{"apply", "--release", "large", "-f", second}},
		{"rollback", 0, []string{"rollback", "large"}},
	} {
		_, peak := measureExit(b, command(b, cluster.Kubeconfig(), sandboxtest.Binary(b), append(step.args, "-n", namespace)...), step.code)
		results.add(peak < 300, "%s\t%.0f\tunder 300", step.name, peak)
	}
}
