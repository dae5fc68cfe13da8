package bench

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// scenario is a row of a set's expected.tsv and its folder, as test/scenario/doc.go describes them.
type scenario struct {
	name, verdict          string
	within                 float64 // 0 if there is no target
	cause                  *regexp.Regexp
	flags                  []string
	before, deploy, checks []byte
	// witnessed is set if a pod or an event shows the cause, so that a tool's delay in naming it can be measured.
	witnessed bool
}

func readScenarios(b *testing.B, set string) []scenario {
	rows, err := os.ReadFile(filepath.Join(set, "expected.tsv"))
	check(b, err)
	readIfThere := func(name, file string) []byte {
		content, err := os.ReadFile(filepath.Join(set, name, file))
		if !errors.Is(err, fs.ErrNotExist) {
			check(b, err)
		}
		return content
	}
	var all []scenario
	for _, row := range strings.Split(strings.TrimSpace(string(rows)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		s := scenario{name: cells[0], verdict: cells[1], cause: regexp.MustCompile("(?i)" + cells[3]), witnessed: set == rollouts}
		s.within, _ = strconv.ParseFloat(cells[2], 64)
		if len(cells) > 4 && cells[4] != "-" {
			s.flags = strings.Fields(cells[4])
		}
		s.deploy, err = os.ReadFile(filepath.Join(set, s.name, "deploy.yaml"))
		check(b, err)
		s.before, s.checks = readIfThere(s.name, "before.yaml"), readIfThere(s.name, "checks.yaml")
		all = append(all, s)
	}
	return all
}

// tool returns the commands that deploy manifests and wait for them.
type tool func(manifests []byte, timeout time.Duration) [][]string

func tools(b *testing.B) map[string]tool {
	landfall, kubectl, helm := sandboxtest.Binary(b), sandboxtest.Tool(b, "kubectl"), sandboxtest.Tool(b, "helm4")
	return map[string]tool{
		"landfall": func(manifests []byte, timeout time.Duration) [][]string {
			_, file := chart(b, manifests)
			return [][]string{{landfall, "apply", "-f", file, "--timeout", timeout.String()}}
		},
		"helm": func(manifests []byte, timeout time.Duration) [][]string {
			dir, _ := chart(b, manifests)
			return [][]string{{helm, "upgrade", "--install", "app", dir, "--wait", "--wait-for-jobs", "--timeout", timeout.String()}}
		},
		"kubectl": func(manifests []byte, timeout time.Duration) [][]string {
			_, file := chart(b, manifests)
			objects, err := manifest.Parse(file, manifests)
			check(b, err)
			commands := [][]string{{kubectl, "apply", "--server-side", "-f", file}}
			for _, object := range objects {
				if wait := kubectlWait(object); wait != nil {
					commands = append(commands, slices.Concat([]string{kubectl}, wait, []string{object.ID().Short(), "--timeout", timeout.String()}))
				}
			}
			return commands
		},
	}
}

// kubectlWait returns nil if kubectl has nothing to wait for. To wait for a condition that never comes would fail good deploys.
func kubectlWait(object manifest.Object) []string {
	ready := []string{"wait", "--for=condition=Ready"}
	switch object.GetKind() {
	case "Deployment", "StatefulSet":
		return []string{"rollout", "status"}
	case "Job":
		return []string{"wait", "--for=condition=Complete"}
	case "Pod":
		return ready
	case "App":
		reports, _, _ := unstructured.NestedString(object.Object, "spec", "reports")
		if reports == "" || reports == "ready" || reports == "alwaysReady" {
			return ready
		}
	}
	return nil
}
