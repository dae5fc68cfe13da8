package surface

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	udiff "github.com/aymanbagabas/go-udiff"
)

const (
	root   = "../../"
	module = "github.com/landfall-dev/landfall/"
)

var (
	update         = flag.Bool("update", false, "rewrite the checked-in files")
	publicPackages = []string{"chart", "drain", "feed", "graph", "health", "helm", "kube", "manifest", "podio", "release", "rollout"}
)

func compare(t *testing.T, name, current string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(root+name, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(root + name)
	if err != nil {
		t.Fatal(err)
	}
	if diff := udiff.Unified(name, "the code", string(stored), current); diff != "" {
		t.Errorf("%s is out of date. If nothing was removed or changed in meaning, run `make generate`.\n%s", name, diff)
	}
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(output))
}

func TestEveryPublicPackageIsListed(t *testing.T) {
	var found []string
	for _, path := range goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...") {
		name := strings.TrimPrefix(path, module)
		if !strings.HasPrefix(name, "internal/") && !strings.HasPrefix(name, "test/") {
			found = append(found, name)
		}
	}
	if got, want := strings.Join(found, " "), strings.Join(publicPackages, " "); got != want {
		t.Errorf("public packages: %s\nlisted: %s", got, want)
	}
}

func TestTheLibraryNeedsNoneOfTheProgramsDependencies(t *testing.T) {
	args := []string{"-deps"}
	for _, name := range publicPackages {
		args = append(args, module+name)
	}
	for _, path := range goList(t, args...) {
		for _, heavy := range []string{
			"nats-io/", "twmb/franz-go", "spf13/cobra", "danielgtaylor/huma", "prometheus/client_golang", "kustomize",
		} {
			if strings.Contains(path, heavy) {
				t.Errorf("the library imports %s", path)
			}
		}
	}
}
