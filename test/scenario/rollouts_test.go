package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/operator"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestRollouts(t *testing.T) {
	t.Parallel()
	for _, sc := range readScenarios(t) {
		t.Run(sc.name, func(t *testing.T) { sc.play(newKubeletStage(t)) })
	}
}

// TestApplications runs as a release, since only a release remembers that a Service had endpoints before a failed apply.
func TestApplications(t *testing.T) {
	t.Parallel()
	for _, sc := range readSets(t, "testdata/apps") {
		t.Run(sc.name, func(t *testing.T) {
			s := newKubeletStage(t)
			if strings.Contains(sc.deploy, operator.Group) {
				operator.Start(t, s.cluster, s.namespace)
			}
			if sc.checks != "" {
				s.cluster.Prometheus(t)
				file := filepath.Join(t.TempDir(), "checks.yaml")
				if err := os.WriteFile(file, []byte(s.fillIn(sc.checks)), 0o600); err != nil {
					t.Fatal(err)
				}
				sc.flags = append(sc.flags, "--checks", file)
			}
			sc.flags = append(sc.flags, "--release=app")
			sc.play(s, "--release=app")
		})
	}
}

func (s *stage) fillIn(manifests string) string {
	return strings.NewReplacer("REGISTRY", s.cluster.Registry(), "NAMESPACE", s.namespace).Replace(manifests)
}

func (sc scenario) play(s *stage, beforeFlags ...string) {
	switch before := s.fillIn(sc.before); {
	case strings.HasPrefix(before, "# ends: failed"):
		s.apply(before, append(beforeFlags, "--max-restarts=1", "--settle=1m")...).exits(1)
	case before != "":
		s.apply(before, append(beforeFlags, "--settle=0")...).exits(0)
	}
	if strings.Contains(sc.before, operator.Group) {
		operator.Await(s, s.cluster, s.namespace)
	}
	deploy, flags := s.fillIn(sc.deploy), sc.flags
	if strings.Contains(deploy, "kind: StorageClass") {
		defer s.kubectl("", "delete", "storageclass", s.namespace)
	}
	apply := func(more ...string) *run {
		return s.apply(deploy, slices.Concat(flags, more)...).exits(exitCodes[sc.verdict])
	}

	finishRecording := sc.recordIfAsked(s)
	if sc.verdict == rollout.Timeout {
		sc.applyUntilTheCauseShows(s, deploy)
		flags = append([]string{"--timeout=12s"}, flags...)
	}
	result := apply("-o", "json").reports(sc.cause).result()
	sc.checkVerdict(s.T, result)
	finishRecording()

	if strings.Contains(deploy, "ttlSecondsAfterFinished: 0") { // a Job that is just going has lost its log
		s.kubectl("", "wait", "--for=delete", "--timeout=5m", "job/"+result.Objects[0].Name)
	}
	// The same input again finds the problem already there, and must give the same verdict, this time as text.
	again := apply("--patience=2s")
	// The pod of an OnFailure Job that has failed is gone for good, and its log with it.
	if sc.verdict != rollout.Healthy && !matches("kind: Job.*OnFailure", deploy) {
		again.reports(sc.cause)
	}
}

// applyUntilTheCauseShows gives the cluster as long as it needs to show the cause, so that a run with a short timeout
// can then rely on finding it.
func (sc scenario) applyUntilTheCauseShows(s *stage, deploy string) {
	s.Helper()
	first := s.apply(deploy, sc.flags...)
	if !strings.Contains(deploy, "progressDeadlineSeconds") {
		if err := first.shows(sc.cause).cmd.Process.Signal(os.Interrupt); err != nil {
			s.Fatal(err)
		}
		first.exits(130)
		return
	}
	// The Deployment's own deadline ends the run, whether or not the cause has shown by then.
	first.exits(exitCodes[rollout.Timeout])
	s.awaitStatus(parse(s.T, deploy)[0].ID().Short(), sc.cause)
}

// awaitStatus returns the first run of landfall status whose output matches the pattern.
func (s *stage) awaitStatus(object, pattern string) (last *run) {
	s.Helper()
	sandboxtest.Eventually(s, "the status of "+object+" to match "+pattern, func() bool {
		last = s.start("", "status", object)
		<-last.ended
		return matches(pattern, last.stdout.String())
	})
	return last
}
