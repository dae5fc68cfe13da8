package faults

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// TestSyncUnderFaults has the agent sync 100 commits, a fifth of them bad, while it is killed in the middle of its runs and
// the Git server goes away. $LANDFALL_SEED chooses other commits and kills.
func TestSyncUnderFaults(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	seed := sandboxtest.Must(strconv.ParseUint(cmp.Or(os.Getenv("LANDFALL_SEED"), "1"), 10, 64))(t)
	sandbox := sandboxtest.Shared(t)
	s := &syncStage{T: t, cluster: agenttest.Connect(t, sandbox, sandbox.Namespace(t)), versions: map[string]int{}}
	git := gitserver.Start(t, gitserver.Options{})
	for _, release := range syncedReleases {
		git.Commit(change{release: release}.files())
	}
	hooks := runHooks(t, s.cluster)
	agents := startSyncAgents(t, sandbox, s.cluster, git.URL)

	lastGood := map[string]int{}
	kills, verdicts := 0, 0
	for _, c := range changes(seed) {
		if c.isOutage {
			git.Stop()
		} else {
			git.Restart()
		}
		if c.kill > 0 {
			agents.countdown.Store(int32(c.kill))
		}
		commit := git.Commit(c.files())
		s.versions[commit] = c.version
		if c.flaw == none {
			lastGood[c.release] = c.version
		}
		agents.announce(c.version)
		sandboxtest.Eventually(t, fmt.Sprintf("the sync to deal with %+v", c), func() bool {
			if agents.replace(kills != 1) {
				kills++
			}
			return s.hasDealtWith(c, commit)
		})
		if s.checkVerdict(c, commit) {
			verdicts++
		}
	}

	sandboxtest.Eventually(t, "every run to end", func() bool {
		agents.replace(true)
		for _, release := range syncedReleases {
			if record.IsUnfinished(s.heads(release)) {
				return false
			}
		}
		return true
	})
	want := map[string]string{}
	for release, version := range lastGood {
		want[release], want[fmt.Sprintf("%s-%d", release, version)] = strconv.Itoa(version), strconv.Itoa(version)
	}
	if got := s.configMaps(); !maps.Equal(got, want) {
		t.Errorf("the cluster has the versions %v, want %v", got, want)
	}
	for release, phase := range map[string]syncstate.Phase{"db": syncstate.Synced, "web": syncstate.Held, "cache": syncstate.Held} {
		if state := s.state(release); state.Phase() != phase || s.versions[state.Applied.Commit] != lastGood[release] {
			t.Errorf("%s is %s at version %d", release, state.Phase(), s.versions[state.Applied.Commit])
		}
	}
	hooks.mu.Lock()
	defer hooks.mu.Unlock()
	for name, count := range hooks.completed {
		if count > 1 {
			t.Errorf("the hook %s completed %d times", name, count)
		}
	}
	t.Logf("seed %d: %d commits had a verdict, %d hooks completed, with %d kills", seed, verdicts, len(hooks.completed), kills)
	if verdicts < 60 || len(hooks.completed) < 100 || kills < 8 {
		t.Error("the test has become too gentle")
	}
}

type syncStage struct {
	*testing.T
	cluster *kube.Cluster
	// versions are by their commits.
	versions map[string]int
}

func (s *syncStage) state(release string) syncstate.State {
	return sandboxtest.Must(syncstate.Get(s.Context(), s.cluster, s.cluster.Namespace(), release))(s)
}

func (s *syncStage) heads(release string) []record.Head {
	return sandboxtest.Must(record.Heads(s.Context(), s.cluster, s.cluster.Namespace(), release))(s)
}

func (s *syncStage) configMaps() map[string]string {
	versions := map[string]string{}
	for _, found := range sandboxtest.Must(kube.List[corev1.ConfigMap](s.Context(), s.cluster, s.cluster.Namespace(), kube.Selector{}))(s) {
		if found.Name != "kube-root-ca.crt" {
			versions[found.Name] = found.Data["version"]
		}
	}
	return versions
}

// hasDealtWith reports whether the next commit may come. It does not wait for a verdict that will never be given.
func (s *syncStage) hasDealtWith(c change, commit string) bool {
	if c.isOutage || c.flaw == brokenFile {
		status := sandboxtest.Must(syncstate.GetStatus(s.Context(), s.cluster, syncstate.Sync{Name: "shop", Namespace: s.cluster.Namespace()}))(s)
		return c.isOutage && status.Problem != "" || strings.Contains(status.Problem, commit[:7])
	}
	if c.flaw == stuck && s.configMaps()[c.release] == strconv.Itoa(c.version) {
		return true
	}
	state := s.state(c.release)
	if attempt := state.Attempt; attempt != nil {
		return attempt.Commit == commit && (attempt.Phase == syncstate.Held || strings.Contains(attempt.Cause, "which is held"))
	}
	return state.Applied != nil && state.Applied.Commit == commit
}

// checkVerdict reports whether the commit has had one, and fails the test if that is the wrong one.
func (s *syncStage) checkVerdict(c change, commit string) bool {
	state := s.state(c.release)
	isHeld := state.Attempt != nil && state.Attempt.Commit == commit && state.Attempt.Phase == syncstate.Held
	isApplied := state.Applied != nil && state.Applied.Commit == commit
	if isHeld && c.flaw == none || isApplied && c.flaw != none {
		s.Fatalf("%+v left the attempt %+v", c, state.Attempt)
	}
	return isHeld || isApplied
}
