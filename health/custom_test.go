package health

import (
	"fmt"
	"strings"
	"testing"
)

// madeUp is a custom resource at its second generation.
func madeUp(spec, status string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: x, generation: 2}, spec: {%s}, status: {%s}}",
		spec, status)
}

// listed turns "Ready=False; reason: Broken" and the like into a field "conditions".
func listed(conditions ...string) string {
	var entries []string
	for _, text := range conditions {
		head, rest, _ := strings.Cut(text, ";")
		kind, status, _ := strings.Cut(head, "=")
		entries = append(entries, fmt.Sprintf("{type: %s, status: '%s', %s}", kind, status, rest))
	}
	return "conditions: [" + strings.Join(entries, ", ") + "]"
}

func TestCustomParts(t *testing.T) {
	parents := func(first, second string) string {
		return madeUp("", "parents: [{parentRef: {name: a}, "+listed(first)+"}, {parentRef: {name: b}, "+listed(second)+"}]")
	}
	ready := listed("Ready=True")
	check(t, []judgement{
		given("accepted by all", "healthy", parents("Accepted=True", "Accepted=True")),
		given("turned down by one", `failed; blocked: the condition Accepted of parents\[b] is False \(NotAllowed\)`,
			parents("Accepted=True", "Accepted=False; reason: NotAllowed")),
		given("accepted before the change", "progressing",
			parents("Accepted=True; observedGeneration: 1", "Accepted=True; observedGeneration: 1")),
		given("a parent that is gone", "healthy", parents("Accepted=True; observedGeneration: 2", "Accepted=False; observedGeneration: 1")),
		given("a listener beside ready", `failed; blocked: .*listeners\[https].*`,
			madeUp("", ready+", listeners: [{name: https, "+listed("Conflicted=True")+"}]")),
		given("a member beside ready", "healthy", madeUp("", ready+", nodes: [{"+listed("Ready=False")+"}]")),
		given("a member that failed", "progressing; waiting: .*", madeUp("", "nodes: [{"+listed("Ready=False; reason: Failed")+"}]")),
		given("members by name", `failed; blocked: its zones\[east].state is Rejected: no such host`,
			madeUp("", "zones: {east: {state: Rejected, reason: no such host}, west: {state: Accepted}}")),
		given("many failed items", "healthy(; waiting: [^;]*){3}",
			madeUp("", ready+", runs: [{phase: Failed}, {phase: Error}, {state: Failed}, {state: Error}]")),
		given("a member's error alone", "progressing; waiting: .*no parse", madeUp("", "byPod: [{errors: [{message: no parse}]}]")),
		given("a member's error beside a good one", "healthy; waiting: .*", madeUp("", "pods: [{error: no disk}, {state: Running}]")),
		given("the past", "healthy", madeUp("", "history: [{phase: Failed}], lastRun: {state: Failed}, previousState: Error")),
	})
}

func TestCustomFields(t *testing.T) {
	with := func(want, status string) judgement { return given(status, want, madeUp("", status)) }
	ready := listed("Ready=True")
	check(t, []judgement{
		with("failed; blocked: its state is ConfigError: no licence", "state: ConfigError, message: no licence"),
		with("failed; blocked: .*", "state: error, "+ready),
		with("failed; blocked: .*", "overallStatus: CREATE_FAILED"),
		with("failed; blocked: its job.state is FAILED: exit 1", "job: {state: FAILED, errorMessage: exit 1}"),
		with("failed; blocked: .*", "phase: Degraded"),
		with("failed; blocked: .*", "phase: Failed, message: gave up waiting"),
		with("progressing; waiting: .*", "phase: Error, message: waiting for a volume"),
		with("healthy; waiting: .*", "phase: Failed, "+listed("Ready=True; observedGeneration: 2")),
		with("healthy; waiting: .*", "phase: Running, exportStatus: Failed"),
		with("progressing", "currentState: Waiting for pods to be ready"),
		with("progressing", "state: Failing over"),
		with("healthy", "state: Completed without errors"),
		with("progressing; waiting: .*", "state: Stopped"),
		with("progressing; waiting: .*", "state: Unprovisioned"),
		with("progressing; waiting: its health is red", "phase: Ready, health: red"),
		with("failed; blocked: .*", "phase: Ready, store: {health: HEALTH_ERR}"),
		with("healthy; waiting: its health is yellow", "health: yellow"),
		with("progressing; waiting: .*", "state: Warning, reason: a backend is absent"),
		with("progressing; waiting: .*", "compliant: NonCompliant"),
		with("failed; blocked: its status reports a problem: InvalidRoute", "state: 2, reason: InvalidRoute"),
		with("progressing; waiting: its status reports a problem: ClassNotFound", "reason: ClassNotFound"),
		with("progressing; waiting: its field readyToUse is false", "readyToUse: false"),
		with("healthy", "ready: false, "+ready),
		with("failed; blocked: it reports an error in status.error: no disk", "ready: false, error: {message: no disk}"),
		with("healthy; waiting: .*no disk", "ready: true, errorMessage: no disk"),
		with("healthy", "error: '', errors: [], failureReason: None, errorCount: 3"),
		given("stopped by its spec", "suspended", madeUp("running: false", "state: Stopped, "+listed("Ready=False"))),
		given("a job that its spec suspends", "healthy", madeUp("job: {state: suspended}", "job: {state: SUSPENDED}, podStatus: MISSING")),
	})
}

func TestCustomReplicas(t *testing.T) {
	available := listed("Available=True")
	for _, test := range []struct {
		spec, status string
		state        State
		message      string
	}{
		{"replicas: 3", "readyReplicas: 3", Healthy, "3 of 3 replicas ready"},
		{"replicas: 3", "readyReplicas: 1, phase: Running", Progressing, "1 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3, updatedReplicas: 3", Progressing, "0 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3, unavailableReplicas: 1", Progressing, "2 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3", Healthy, ""},
		{"replicas: 3", "readyReplicas: 3, updatedReplicas: 1, " + available, Progressing, "1 of 3 replicas updated"},
		{"replicas: 3", "replicas: 4, readyReplicas: 3, updatedReplicas: 3", Progressing, "1 of 4 replicas are old"},
		{"replicas: 3, updateStrategy: {partition: 2}", "readyReplicas: 3, updatedReplicas: 1", Healthy, "3 of 3 replicas ready"},
		{"replicas: 3", "desiredReplicas: 1, readyReplicas: 1", Healthy, "1 of 1 replicas ready"},
		{"replicas: 3", "replicas: 1, readyReplicas: 1, " + listed("Ready=True"), Healthy, "ready"},
		{"replicas: 3", "readyReplicas: 1, allocatedReplicas: 2", Healthy, "3 of 3 replicas ready"},
		{"", "desiredNumberScheduled: 2, numberReady: 1", Progressing, "1 of 2 pods ready"},
		{"", "racks: {a: {members: 3, readyMembers: 1}}", Progressing, "racks[a]: 1 of 3 members ready"},
		{"", "size: 3, ready: 1", Progressing, "1 of 3 members ready"},
		{"", "ready: 1/3", Progressing, "1 of 3 ready"},
		{"replicas: 0", listed("Available=False"), Healthy, "scaled to zero"},
		{"replicas: 0", listed("Ready=False; reason: SecretNotFound"), Progressing, "not ready"},
	} {
		got := Judge(Snapshot{Object: parse(t, madeUp(test.spec, test.status))})
		if got.State != test.state || got.Message != test.message {
			t.Errorf("%s | %s: got %s, %q; want %s, %q", test.spec, test.status, got.State, got.Message, test.state, test.message)
		}
	}
}

func TestCustomStatusSaysWhatItRestsOn(t *testing.T) {
	for _, test := range []struct {
		status            string
		presumed, undated bool
	}{
		{"", true, true},
		{"observedGeneration: 2, conditions: []", true, false},
		{"phase: Sailing, " + listed("Seaworthy=False", "Initialized=True"), true, true},
		{"phase: Running", false, true},
		{listed("Failed=False"), false, true},
		{"observedGeneration: '2', ready: true", false, false},
		{"observedGeneration: '8675309', ready: true", false, true},
		{"parents: [{" + listed("Accepted=True; observedGeneration: 2") + "}]", false, false},
	} {
		got := Judge(Snapshot{Object: parse(t, madeUp("", test.status))})
		if got.State != Healthy || got.Presumed != test.presumed || got.Undated != test.undated {
			t.Errorf("%s: got %s, presumed %t, undated %t", test.status, got.State, got.Presumed, got.Undated)
		}
	}
}
