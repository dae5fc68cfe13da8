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
	"github.com/landfall-dev/landfall/rollout"
)

type scenario struct {
	dir     string
	verdict rollout.Verdict
	cause   string
	flags   []string
}

func TestRollouts(t *testing.T) {
	t.Parallel()
	for _, set := range []string{"testdata/rollouts", "testdata/more"} {
		table, err := os.ReadFile(filepath.Join(set, "expected.tsv"))
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
			cells := strings.Split(row, "\t")
			sc := scenario{dir: filepath.Join(set, cells[0]), verdict: rollout.Verdict(cells[1]), cause: strings.TrimPrefix(cells[3], "-")}
			if len(cells) > 4 && cells[4] != "-" {
				sc.flags = strings.Fields(cells[4])
			}
			t.Run(cells[0], func(t *testing.T) { sc.play(newKubeletStage(t)) })
		}
	}
}

func (sc scenario) read(s *stage, name string) string {
	data, err := os.ReadFile(filepath.Join(sc.dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Fatal(err)
	}
	return strings.NewReplacer("REGISTRY", s.cluster.Registry(), "NAMESPACE", s.namespace).Replace(string(data))
}

func (sc scenario) play(s *stage) {
	switch before := sc.read(s, "before.yaml"); {
	case strings.HasPrefix(before, "# ends: failed"):
		s.apply(before, "--max-restarts=1", "--settle=1m").exits(1)
	case before != "":
		s.apply(before, "--settle=0").exits(0)
	}
	deploy, flags, code := sc.read(s, "deploy.yaml"), sc.flags, exitCodes[sc.verdict]
	if strings.Contains(deploy, "kind: StorageClass") {
		defer s.kubectl("", "delete", "storageclass", s.namespace)
	}
	if sc.verdict == rollout.Timeout {
		flags = append([]string{"--timeout=12s"}, flags...)
	}
	apply := func(more ...string) *run {
		last := s.apply(deploy, slices.Concat(flags, more)...).exits(code)
		// On a loaded machine, a short timeout can pass before the cluster itself shows the cause:
		// a starved kubelet's events are minutes late.
		for tries := 0; sc.verdict == rollout.Timeout && !matches(sc.cause, last.stdout.String()) && tries < 25; tries++ {
			last = s.apply(deploy, slices.Concat(flags, more)...).exits(code)
		}
		return last
	}
	result := apply("-o", "json").reports(sc.cause).result()
	blames := slices.ContainsFunc(result.Problems, func(p health.Problem) bool { return p.Severity == health.SeverityError && p.Hint != "" })
	if result.Verdict != sc.verdict || blames == (sc.verdict == rollout.Healthy) {
		s.Errorf("verdict %s with problems %+v, want %s", result.Verdict, result.Problems, sc.verdict)
	}

	if strings.Contains(deploy, "ttlSecondsAfterFinished: 0") { // a Job that is just going has lost its log
		s.kubectl("", "wait", "--for=delete", "--timeout=5m", "job/"+result.Objects[0].Name)
	}
	// The same input again finds the trouble already there, and must give the same verdict, this time as text.
	again := apply("--patience=2s")
	// The pod of an OnFailure Job that has failed is gone for good, and its log with it.
	if sc.verdict != rollout.Healthy && !matches("kind: Job.*OnFailure", deploy) {
		again.reports(sc.cause)
	}
}
