package release_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (f *fixture) wantOutput(code int, command string, phrases ...string) string {
	f.Helper()
	stdout, stderr := f.landfall(code, "", strings.Fields(command)...)
	f.wantText(stdout+stderr, phrases...)
	return stdout
}

func TestSuspendAndResumeSayWhatTheyDid(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	f.wantOutput(1, "suspend shop", "there is no Landfall release")
	f.apply(shop, goodConf)
	f.wantOutput(2, "suspend shop", "no sync keeps")
	f.keepBySync()
	f.wantOutput(0, "resume shop -o json", `"changed": false`, "nothing to resume")
	f.wantOutput(0, "suspend shop --reason incident", "landfall resume shop -n "+f.namespace)
	f.wantOutput(0, "suspend shop", "was already suspended by ", "(incident)")
	f.wantOutput(0, "list", "SYNC", "git.example.com/shop.git main", "! shop: suspended by ")
	f.wantOutput(0, "resume shop -o json", `"was": "suspended"`, `"state": "progressing"`)
	f.updateState(func(state *syncstate.State) {
		state.Attempt = &syncstate.Attempt{Input: syncstate.Input{Commit: "abc"}, Phase: syncstate.PruneHeld, Cause: "7 of 12 would go"}
	})
	f.wantOutput(0, "resume shop", "deploys commit abc although 7 of 12 would go")
	if !f.syncState().Attempt.MayPrune {
		t.Error("the resume does not allow the prune")
	}
	f.wantOutput(0, "resume shop --forget-sync", "no longer belongs to a sync")
	if stdout := f.wantOutput(0, "list", "healthy"); strings.Contains(stdout, "SYNC") {
		t.Errorf("a release without a sync shows one:\n%s", stdout)
	}
}

func TestListAndStatusShowASyncsReleaseThatHasNoRevision(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	f.keepBySync()
	f.updateState(func(state *syncstate.State) {
		state.Applied = nil
		state.Attempt = &syncstate.Attempt{
			Input: syncstate.Input{Commit: "abc"}, Phase: syncstate.Retrying, Cause: "no \x1b[2Jimage", Tries: 2, NextTry: time.Now().Add(time.Hour),
		}
		conf := manifest.ID{Kind: "ConfigMap", Namespace: f.namespace, Name: "conf"}
		state.Drift = []syncstate.Drift{{Object: conf, Fields: []string{"data.a"}, By: []string{"kubectl"}, Outcome: syncstate.Contested}}
	})
	sandboxtest.Must(syncstate.UpdateStatus(t.Context(), f.admin, *f.syncState().Sync, func(status *syncstate.Status) {
		status.Commit, status.Problem = "def", "the server answered 503"
	}))(t)
	phrases := []string{
		"retrying", "git.example.com/shop.git main@def", "commit abc failed, and try 3 is in ", "no \uFFFD[2Jimage",
		"cannot use its source: the server answered 503", "configmap/conf: data.a changed by kubectl; it keeps coming back",
	}
	f.wantOutput(0, "list", phrases...)
	f.wantOutput(1, "status shop", append(phrases, "it is not installed")...)
	f.wantOutput(1, "history shop", "has no revision")
	var listing graph.Listing
	f.must(json.Unmarshal([]byte(f.wantOutput(0, "list -o json")), &listing))
	if got := listing.Releases[0]; got.Verdict != rollout.Failed || got.Sync.State != "retrying" || got.Sync.Attempt.Tries != 2 {
		t.Errorf("got %+v with %+v", got, got.Sync)
	}
}
