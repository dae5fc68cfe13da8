package syncer

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestOnlyChangedReleasesAreRun(t *testing.T) {
	s := newStage(t)
	relay := s.sandbox.Relay(t)
	through := s.connect(relay.Config())
	first := s.commit(files{"landfall.yaml": file("a", "b", "c"), "a": "1", "b": "1", "c": "1"})
	r := s.replica(through)
	r.pace.slow = time.Hour
	r.start().awaitArrival(first)
	count := func(method, path string) (count int) {
		for _, request := range relay.Requests() {
			if request.Method == method && strings.Contains(request.Path, path) && !request.Watch {
				count++
			}
		}
		return count
	}
	if again := count(http.MethodGet, "landfall-release.") + count(http.MethodPut, "landfall-release."); again > 0 {
		t.Errorf("new states were read or written again %d times", again)
	}

	second := s.commit(files{"b": "2"})
	r.awaitArrival(second)
	s.hasValue("b", "2")
	if a, b := s.state("a"), s.state("b"); a.Applied.Commit != first || b.Applied.Commit != second || r.said(EventVerdict, "") != 4 {
		t.Fatalf("a is at %s and b at %s, after %d runs", a.Applied.Commit, b.Applied.Commit, r.said(EventVerdict, ""))
	}
	if head := s.heads("b")[1]; head.Origin.Commit != second || head.Origin.Digest != s.state("b").Applied.Content {
		t.Errorf("the revision's origin is %+v", head.Origin)
	}

	// After a restart, only the release whose record is gone is run.
	r.stop()
	if err := kube.Delete[corev1.Secret](t.Context(), s.cluster, "", "landfall.c.v1", kube.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	third := s.commit(files{"README.md": "words"})
	r = s.start()
	r.awaitArrival(third)
	if r.said(EventVerdict, "") != 1 || r.said(EventVerdict, "/c: ") != 1 {
		t.Errorf("%d releases were run after the restart", r.said(EventVerdict, ""))
	}
}

func TestFailedInputIsHeld(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b"), "a": "1", "b": "1"}))
	bad := s.commit(files{"a": "bad", "b": "2"})
	if attempt := s.awaitPhase("a", syncstate.Held).Attempt; attempt.Commit != bad || !strings.Contains(attempt.Cause, "configmap/a") {
		t.Fatalf("the hold is %+v", attempt)
	}
	s.hasValue("a", "1")
	s.awaitValue("b", "2")

	// Neither a restart nor another commit runs it again, and it is still repaired.
	r.stop()
	r = s.start()
	unrelated := s.commit(files{"b": "3"})
	s.awaitValue("b", "3")
	s.edit("a", "value", "edited")
	s.awaitValue("a", "1")
	if r.said(EventVerdict, "/a: ") > 0 {
		t.Fatal("the input that is held was run again")
	}
	if state := s.state("a"); state.Phase() != syncstate.Held || state.Attempt.Commit != bad || r.hasArrived(bad) || r.hasArrived(unrelated) {
		t.Fatalf("the state is %+v, and the status %+v", state.Attempt, r.status())
	}

	s.update("a", (*syncstate.State).Resume)
	r.awaitEvent(EventVerdict, "configmap/a")
	s.awaitPhase("a", syncstate.Held)
	revisions := len(s.heads("a"))

	// Going back to the last good input clears the hold, and needs no revision.
	r.awaitArrival(s.commit(files{"a": "1"}))
	s.hasRevisions("a", revisions)
	if phase := s.state("a").Phase(); phase != syncstate.Synced {
		t.Errorf("a is %s", phase)
	}
}

func TestCauseThatCanPassIsRetried(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a"), "a": "1"}))
	// The ReplicaSet cannot make its pod until the ServiceAccount is there.
	nodes, _ := s.sandbox.SimulatedNodes(t, 1)
	commit := s.commit(files{"a.yaml": configMap("a", "2") + `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {serviceAccountName: late, nodeName: ` + nodes[0] + `, containers: [{name: app, image: none}]}
`})
	s.await("three tries", func() bool {
		attempt := s.state("a").Attempt
		return attempt != nil && attempt.Tries >= 3 && attempt.Phase == syncstate.Retrying
	})
	if heads := s.heads("a"); len(heads) > 3 {
		t.Errorf("the retries have left %d revisions", len(heads))
	}
	account := &corev1.ServiceAccount{}
	account.Name = "late"
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, account, kube.WriteOptions{}))(t)
	r.awaitArrival(commit)
	s.hasValue("a", "2")
}

func TestNeedsWaitForHeldRelease(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("db", "api, needs: [db]", "web, needs: [api]"), "db": "1", "api": "1", "web": "1"}))
	s.commit(files{"db": "bad", "web": "2"})
	s.await("web to say why it waits", func() bool {
		attempt := s.state("web").Attempt
		return attempt != nil && attempt.Phase == syncstate.Waiting && attempt.Cause == "it needs db, which is held"
	})
	s.hasValue("web", "1")
	r.awaitArrival(s.commit(files{"db": "2"}))
	s.hasValue("web", "2")
	s.hasRevisions("api", 1)
}

func TestNewerCommitTakesOver(t *testing.T) {
	s := newStage(t)
	r := s.replica(s.cluster)
	r.pace.runs, r.pace.slow = 1, 50*time.Millisecond
	r.start().awaitArrival(s.commit(files{"landfall.yaml": file("a", "b", "c", "d"), "a": "1", "b": "1", "c": "1", "d": "1"}))

	// The stuck rollouts outnumber the places, and still do not hold up another release.
	s.commit(files{"a": "stuck", "b": "stuck", "c": "stuck"})
	for _, name := range []string{"a", "b", "c"} {
		s.awaitValue(name, "stuck")
		s.awaitPhase(name, syncstate.Progressing)
	}
	s.commit(files{"d": "2"})
	s.awaitValue("d", "2")

	// A fix, a revert, and an input that cannot be read: none leaves its release half way.
	s.commit(files{"a": "2", "b": "1", "c.yaml": "kind: ["})
	for name, value := range (files{"a": "2", "b": "1", "c": "1"}) {
		s.awaitValue(name, value)
	}
	s.awaitPhase("a", syncstate.Synced)
	s.awaitPhase("b", syncstate.Synced)
	if cause := s.awaitPhase("c", syncstate.Held).Attempt.Cause; !strings.HasPrefix(cause, "c.yaml:") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestHookIsNotCutInHalf(t *testing.T) {
	s := newStage(t)
	r := s.start()
	s.commit(files{"landfall.yaml": file("a", "b"), "a.yaml": configMap("a", "1") + hook("first"), "b": "1"})
	s.awaitHook("first")
	s.commit(files{"a.yaml": configMap("a", "2") + hook("second"), "b": "2"})
	s.awaitValue("b", "2")
	s.hasValue("a", "1")
	s.completeHook("first")

	// A sync that is stopped waits for the hook too, and then frees its Lease. The next one does not run the hook again.
	uid := s.awaitHook("second").UID
	r.cancel()
	s.completeHook("second")
	r.stop()
	summary := sandboxtest.Must(s.replica(s.cluster).Once(t.Context()))(t)
	if summary.Releases[0].State != syncstate.Synced || s.awaitHook("second").UID != uid {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestPruneLimitWaitsForResume(t *testing.T) {
	s := newStage(t)
	r := s.start()
	many := func(count int) (text string) {
		for i := range count {
			text += configMap(fmt.Sprint("a", i), "1")
		}
		return text
	}
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a"), "a.yaml": many(12)}))
	s.commit(files{"a.yaml": many(2)})
	s.awaitPhase("a", syncstate.PruneHeld)

	// A resume counts only for the input that was waiting.
	r.stop()
	s.update("a", (*syncstate.State).Resume)
	commit := s.commit(files{"a.yaml": many(1)})
	r = s.start()
	if attempt := s.awaitPhase("a", syncstate.PruneHeld).Attempt; attempt.Commit != commit {
		t.Fatalf("the hold is %+v", attempt)
	}
	s.hasValue("a11", "1")

	// Nor does one count that is meant for a suspension.
	s.update("a", suspend)
	s.update("a", (*syncstate.State).Resume)
	if attempt := s.state("a").Attempt; attempt == nil || attempt.Phase != syncstate.PruneHeld || attempt.MayPrune {
		t.Fatalf("the hold is %+v", attempt)
	}
	s.update("a", (*syncstate.State).Resume)
	r.awaitArrival(commit)
	s.awaitValue("a11", "")
}

func TestReleaseThatLeftIsOnlyReported(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b"), "a": "1", "b": "1"}))
	without := s.commit(files{"landfall.yaml": file("a"), "b.yaml": gitserver.Deleted})
	if state := s.awaitPhase("b", syncstate.Orphaned); state.Dropped != without {
		t.Errorf("b was dropped by %s", state.Dropped)
	}
	r.awaitEvent(EventRelease, "landfall delete --release b")
	r.awaitArrival(without)
	s.hasValue("b", "1")

	s.edit("b", "value", "edited")
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b"), "b": "1"}))
	s.awaitPhase("b", syncstate.Synced)
	s.awaitValue("b", "1")
}

func TestOnlyOneOfSeveralReleasesCreatesAnObject(t *testing.T) {
	s := newStage(t)
	names := []string{"a", "b", "c", "d", "e", "f"}
	releases := "releases:\n"
	for _, name := range names {
		releases += fmt.Sprintf("  %s: {files: shared.yaml}\n", name)
	}
	s.commit(files{"landfall.yaml": releases, "shared.yaml": configMap("shared", "1")})
	s.start()
	phases := map[syncstate.Phase]int{}
	s.await("a verdict on each release", func() bool {
		clear(phases)
		for _, name := range names {
			if state := s.state(name); state.Sync != nil {
				phases[state.Phase()]++
			}
		}
		return phases[syncstate.Synced]+phases[syncstate.Held] == len(names)
	})
	if phases[syncstate.Synced] != 1 {
		t.Errorf("%d releases are synced with the same object", phases[syncstate.Synced])
	}
}
