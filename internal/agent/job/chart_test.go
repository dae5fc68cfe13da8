package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s *site) applyingChart(template string, set ...string) Spec {
	return Spec{Type: Apply, Namespace: s.namespace, Release: "shop", Chart: sandboxtest.Must(chartOf(loadChart(s.T, template, set...)))(s)}
}

func configMapOf(expression string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata:\n  value: {{ " + expression + " | quote }}\n"
}

func TestAChartIsSealedAndOutlastsARestart(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{Dir: t.TempDir()})
	spec := s.applyingChart(configMapOf(".Values.word"), "word=hidden-word")
	id := s.submit(s.open(store, Options{}), spec).ID
	archive, _ := json.Marshal(spec.Chart.Archive)
	for _, m := range dump(t, store) {
		if bytes.Contains(m.Data, []byte("hidden-word")) || bytes.Contains(m.Data, archive[40:80]) {
			t.Errorf("%s can be read", m.Subject)
		}
	}
	service := s.open(store, Options{})
	s.run(service)
	if ended := s.follow(service, id, nil); ended.State != Succeeded || s.value("conf") != "hidden-word" {
		t.Errorf("got %+v, and the value %q", ended.Error, s.value("conf"))
	}

	for values, want := range map[string]string{
		`["hidden-word"]`: "not a JSON object",
		`{"a":[` + strings.Repeat("0,", 500_000) + `0]}`:                      "500000 values",
		`{"a":` + strings.Repeat("[", 9997) + strings.Repeat("]", 9997) + `}`: "deeper than 5000",
	} {
		spec.Chart.Values = json.RawMessage(values)
		_, err := service.Submit(t.Context(), s.caller, spec, Submission{})
		if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnEndlessChartIsStoppedAndTheNextJobRuns(t *testing.T) {
	s := newSite(t)
	service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{Renderers: confined.NewPool(2 * time.Second)})
	s.run(service)
	endless := s.submit(service, s.applyingChart("{{ range 1000000000000 }}{{ end }}"))
	next := s.applying(agenttest.ConfigMap("conf", 1))
	next.Release = "shop"
	after := s.follow(service, s.submit(service, next).ID, nil)
	stopped := s.follow(service, endless.ID, nil)
	if stopped.Error == nil || stopped.Error.Reason != "invalid" || !strings.Contains(stopped.Error.Message, "stopped after 2s") {
		t.Errorf("the endless chart ended with %+v", stopped.Error)
	}
	if after.State != Succeeded || after.Started.Before(stopped.Ended) {
		t.Errorf("the release's next job is %+v", after)
	}
}

func TestAResumedJobForcesOnlyOnce(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service := s.open(store, Options{})
	stop := s.run(service)
	// The Deployment never gets ready, which keeps the job running until it is cut off.
	spec := s.applyingChart(configMapOf("randAlphaNum 20") + "---\n" + agenttest.Deployment("app:1", 1, agenttest.Unschedulable))
	spec.Wait = new(false)
	s.follow(service, s.submit(service, spec).ID, nil)
	first := s.value("conf")

	spec.Wait, spec.Force = nil, true
	id := s.submit(service, spec).ID
	s.follow(service, id, func(event rollout.Event) bool {
		return event.Action == rollout.Configured && event.Object.Name == "conf"
	})
	stop()
	forced := s.value("conf")
	service = s.open(store, Options{})
	s.run(service)
	s.followResumed(service, id, func(event rollout.Event) bool { return event.Action != "" && event.Object.Name == "conf" })
	if last := s.value("conf"); forced == first || last != forced {
		t.Errorf("the value was %q, %q and %q in turn, want one change", first, forced, last)
	}
}

func TestAJobThatWasCutOffBeforeItsRevisionStillForces(t *testing.T) {
	s := newSite(t)
	interrupted := &attempt{notes: notes{RerunAfter: new(0)}, status: status{Job: Job{Attempts: 2}}}
	if rerun, err := interrupted.stillToRerun(t.Context(), t.Context(), s.cluster, "shop"); !rerun || err != nil {
		t.Errorf("got %t, %v", rerun, err)
	}
}

func TestAResumedJobWaitsForTheHookThatItStarted(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service := s.open(store, Options{})
	stop := s.run(service)
	// No controller manages this Job, so it runs until the test completes it.
	spec := s.applyingChart(agenttest.ConfigMap("conf", 1) + `---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec:
  managedBy: example.com/nobody
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
`)
	spec.Rerun = true
	id := s.submit(service, spec).ID
	s.follow(service, id, func(event rollout.Event) bool {
		return event.Action == rollout.Created && event.Object.Name == "migrate"
	})
	stop()
	jobs := s.sandbox.Client().BatchV1().Jobs(s.namespace)
	hook := sandboxtest.Must(jobs.Get(t.Context(), "migrate", metav1.GetOptions{}))(t)

	service = s.open(store, Options{})
	s.run(service)
	s.followResumed(service, id, func(event rollout.Event) bool { return event.Object.Name == "migrate" })
	now := metav1.Now()
	hook.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: "True"}, {Type: batchv1.JobComplete, Status: "True"},
	}}
	sandboxtest.Must(jobs.UpdateStatus(t.Context(), hook, metav1.UpdateOptions{}))(t) // This fails if the Job was made anew.
	if ended := s.follow(service, id, nil); ended.State != Succeeded || ended.Attempts != 2 || s.value("conf") != "1" {
		t.Errorf("got %+v %s", ended, ended.Result)
	}
}

// followResumed returns once until accepts an event of the job's second attempt.
func (s *site) followResumed(service *Service, id string, until func(rollout.Event) bool) {
	resumed := false
	s.follow(service, id, func(event rollout.Event) bool {
		resumed = resumed || strings.Contains(event.Message, "taking it up again")
		return resumed && until(event)
	})
}
