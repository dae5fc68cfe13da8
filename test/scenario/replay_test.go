package scenario

import (
	"cmp"
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// TestReplay gives each scenario's recording to a rollout.Follower, and so to package health and the rules of the verdict.
// The clock is simulated, so a minute of the recording takes milliseconds.
func TestReplay(t *testing.T) {
	t.Parallel()
	for _, sc := range readScenarios(t) {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			recorded := sandboxtest.Must(sc.loadRecording())(t)
			synctest.Test(t, func(t *testing.T) {
				result := sc.replay(t, recorded)
				sc.checkVerdict(t, *result)
				if report := sandboxtest.Must(json.Marshal(result))(t); !matches(sc.cause, string(report)) {
					t.Errorf("the result does not match %q:\n%s", sc.cause, report)
				}
				if result.Verdict == rollout.Timeout && sc.verdict != rollout.Timeout {
					t.Logf("The recording ended before the verdict. If the verdict is meant to come later now: %s", sc.howToRecord())
				}
			})
		})
	}
}

func (sc scenario) replay(t *testing.T, recorded *recording) *rollout.Result {
	time.Sleep(time.Until(recorded.Start)) // A bubble's clock starts in the year 2000.
	cluster := sandboxtest.Must(kube.Connect(&rest.Config{Host: "http://recording.invalid", Transport: newPlayback(recorded)}))(t)
	defer cluster.Close()

	options := rollout.Options{Policy: sc.policy(t), Progress: func(event rollout.Event) {
		t.Logf("%5.1fs  %s", time.Since(recorded.Start).Seconds(), event)
	}}
	// The silence after the recording's end must not count as a container that stays up.
	options.Policy.Timeout = min(options.Policy.Timeout, recorded.Length)
	follower := sandboxtest.Must(rollout.NewFollower(t.Context(), cluster, options))(t)
	defer follower.Close()

	writes := slices.Concat(sc.unwritten(t, recorded), recorded.Writes)
	var ids []manifest.ID
	for _, w := range writes {
		ids = append(ids, w.Target.ID)
	}
	if err := follower.Watch(t.Context(), ids...); err != nil {
		t.Fatal(err)
	}
	for _, w := range writes {
		time.Sleep(time.Until(recorded.Start.Add(w.At)))
		follower.Add(w.Target)
	}
	return sandboxtest.Must(follower.Verdict(t.Context()))(t)
}

// unwritten returns the objects that the apply found unchanged. It follows them without writing them.
func (sc scenario) unwritten(t *testing.T, recorded *recording) []write {
	var unchanged []write
	for _, object := range parse(t, strings.ReplaceAll(sc.deploy, "NAMESPACE", recorded.Namespace)) {
		id := object.ID()
		if slices.ContainsFunc(recorded.Resources, func(r metav1.APIResource) bool { return r.Kind == id.Kind }) {
			id.Namespace = recorded.Namespace
		}
		if !slices.ContainsFunc(recorded.Writes, func(w write) bool { return w.Target.ID == id }) {
			unchanged = append(unchanged, write{Target: rollout.Target{ID: id, Action: rollout.Unchanged}})
		}
	}
	return unchanged
}

// policy reads the scenario's flags. A flag says "none" with 0, and a Policy with a negative number.
func (sc scenario) policy(t *testing.T) rollout.Policy {
	flags := flag.NewFlagSet(sc.name, flag.ContinueOnError)
	timeout := flags.Duration("timeout", rollout.DefaultTimeout, "")
	patience := flags.Duration("patience", rollout.DefaultPatience, "")
	settle := flags.Duration("settle", rollout.DefaultSettle, "")
	maxRestarts := flags.Int("max-restarts", rollout.DefaultMaxRestarts, "")
	if err := flags.Parse(sc.flags); err != nil {
		t.Fatal(err)
	}
	return rollout.Policy{
		Timeout:     *timeout,
		Patience:    cmp.Or(*patience, -1),
		Settle:      cmp.Or(*settle, -1),
		MaxRestarts: cmp.Or(*maxRestarts, -1),
	}
}

func TestAScenarioWithoutACurrentRecordingSaysHowToMakeOne(t *testing.T) {
	t.Parallel()
	unrecorded, edited := scenario{name: "new", dir: t.TempDir()}, readScenarios(t)[0]
	edited.deploy += "\n# edited"
	for _, sc := range []scenario{unrecorded, edited} {
		if _, err := sc.loadRecording(); err == nil || !strings.Contains(err.Error(), "make record SCENARIO="+sc.name) {
			t.Errorf("%s: got %v, want the command that records it", sc.name, err)
		}
	}
}
