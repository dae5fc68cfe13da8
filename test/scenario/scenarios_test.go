package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// scenario is a row of expected.tsv, and the manifests in the folder that it names.
type scenario struct {
	name, dir      string
	verdict        rollout.Verdict
	cause          string
	flags          []string
	before, deploy string
	checks         string
}

// readScenarios returns the scenarios that have a recording.
func readScenarios(t *testing.T) []scenario {
	t.Helper()
	return readSets(t, "testdata/rollouts", "testdata/more")
}

func readSets(t *testing.T, sets ...string) []scenario {
	t.Helper()
	read := func(elements ...string) string {
		return string(sandboxtest.Must(os.ReadFile(filepath.Join(elements...)))(t))
	}
	readIfThere := func(dir, name string) string {
		if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			return ""
		}
		return read(dir, name)
	}
	var scenarios []scenario
	for _, set := range sets {
		for _, row := range strings.Split(strings.TrimSpace(read(set, "expected.tsv")), "\n")[1:] {
			cells := strings.Split(row, "\t")
			sc := scenario{
				name:    cells[0],
				dir:     filepath.Join(set, cells[0]),
				verdict: rollout.Verdict(cells[1]),
				cause:   strings.TrimPrefix(cells[3], "-"),
			}
			if len(cells) > 4 && cells[4] != "-" {
				sc.flags = strings.Fields(cells[4])
			}
			sc.deploy = read(sc.dir, "deploy.yaml")
			sc.before, sc.checks = readIfThere(sc.dir, "before.yaml"), readIfThere(sc.dir, "checks.yaml")
			scenarios = append(scenarios, sc)
		}
	}
	return scenarios
}

func (sc scenario) checkVerdict(t *testing.T, result rollout.Result) {
	t.Helper()
	blames := slices.ContainsFunc(result.Problems, func(p health.Problem) bool { return p.Severity == health.SeverityError && p.Hint != "" })
	if result.Verdict != sc.verdict || blames == (sc.verdict == rollout.Healthy) {
		t.Errorf("verdict %s with problems %+v, want %s", result.Verdict, result.Problems, sc.verdict)
	}
}

func parse(t *testing.T, manifests string) []manifest.Object {
	t.Helper()
	return sandboxtest.Must(manifest.Parse("deploy.yaml", []byte(manifests)))(t)
}
