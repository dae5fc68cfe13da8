package op

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

var webID = manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}

// failedWith takes problems as "REASON: MESSAGE". The release has the ConfigMap "own".
func failedWith(problems ...string) *rollout.Result {
	own := rollout.ObjectResult{ID: manifest.ID{Kind: "ConfigMap", Namespace: "shop", Name: "own"}}
	result := &rollout.Result{Verdict: rollout.Failed, Objects: []rollout.ObjectResult{own}}
	for _, problem := range problems {
		reason, message, _ := strings.Cut(problem, ": ")
		result.Problems = append(result.Problems, health.Problem{Object: webID, Severity: health.SeverityError, Reason: reason, Message: message})
	}
	return result
}

func TestWhichProblemsCanPass(t *testing.T) {
	for problems, want := range map[string]bool{
		"ErrImagePull: not found":          true,
		"Pulling: still pulling":           true,
		"Unschedulable: 0/3 nodes":         true,
		"Evicted: low on memory":           true,
		"NoAddress: none yet":              true,
		"RequestFailed: the server is out": true,
		`FailedCreate: Internal error occurred: failed calling webhook "a"`:           true,
		"FailedCreate: exceeded quota: q, requested: pods=1":                          true,
		`FailedCreate: serviceaccount "app" not found`:                                true,
		`FailedMount: secret "tls" not found`:                                         true,
		`CreateContainerConfigError: secret "db" not found`:                           true,
		"CreateContainerConfigError: couldn't find key a in ConfigMap shop/elsewhere": true,
		"ErrImagePull: not found|Timeout: late|ProgressDeadlineExceeded: late":        true,

		"CrashLoopBackOff: exit 3":                                                false,
		"OOMKilled: killed":                                                       false,
		"InvalidImageName: ${TAG}":                                                false,
		"ReadinessProbeFailing: 500":                                              false,
		"BackoffLimitExceeded: exit 1":                                            false,
		"CheckFailed: 500":                                                        false,
		"CheckUnanswered: refused":                                                false,
		"Timeout: late":                                                           false,
		"WriteFailed: spec.replicas is bad":                                       false,
		"ErrImagePull: not found|CrashLoopBackOff: exit 3":                        false,
		`FailedCreate: violates PodSecurity "restricted"`:                         false,
		`FailedCreate: webhook "a" denied the request: signature not found`:       false,
		"CreateContainerConfigError: couldn't find key a in ConfigMap shop/own":   false,
		"CreateContainerConfigError: runAsNonRoot and image will run as root":     false,
		"FailedMount: configmap references non-existent config key: settings.ini": false,
	} {
		if got := CanPass(failedWith(strings.Split(problems, "|")...), nil); got != want {
			t.Errorf("%s: got %v", problems, got)
		}
	}
	query := failedWith("CheckUnanswered: connection refused")
	query.Problems[0].Object = manifest.ID{}
	if !CanPass(query, nil) {
		t.Error("an outage of Prometheus cannot pass")
	}
	if CanPass(failedWith("CrashLoopBackOff: exit 3"), kube.ErrUnreachable) {
		t.Error("a crash can pass because the run then lost the cluster")
	}
	if CanPass(&rollout.Result{Verdict: rollout.Healthy}, nil) {
		t.Error("a good run has a cause that can pass")
	}
}

func TestWhichErrorsCanPass(t *testing.T) {
	request := func(err error) error { return &kube.Error{Verb: "apply", Object: webID, Err: err} }
	for want, errs := range map[bool][]error{
		true: {
			kube.ErrUnreachable, kube.ErrBrokenAPI, release.ErrLocked, release.ErrLockLost, context.DeadlineExceeded,
			request(apierrors.NewInternalError(errors.New(`failed calling webhook "a": connection refused`))),
			request(apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", errors.New(`User "a" cannot list`))),
			errors.New("chart oci://example.com/a: the server answered 503 Service Unavailable"),
		},
		false: {
			manifest.Errors{{File: "a.yaml", Message: "bad"}}, kube.ErrInvalid, kube.ErrUnknownKind, request(apierrors.NewBadRequest("bad")),
			engine.ErrPruneLimit, release.ErrRecordNewer, release.ErrRecordDamaged,
		},
	} {
		for _, err := range errs {
			err = fmt.Errorf("release shop: %w", err)
			if CanPass(nil, err) != want || CanPass(failedWith("WriteFailed: "+err.Error()), err) != want {
				t.Errorf("%v: want %v, both before and after a write", err, want)
			}
		}
	}
}

func TestACauseIsOneLine(t *testing.T) {
	ofHook, undone := failedWith("PodFailed: exit 1\nmore"), failedWith("CrashLoopBackOff: exit 3")
	ofHook.Objects = append(ofHook.Objects, rollout.ObjectResult{ID: webID, Hook: "before"})
	undone.Rollback = &rollout.Rollback{Verdict: rollout.Timeout, Problems: failedWith("Timeout: late").Problems}
	two := manifest.Errors{{File: "a.yaml", Line: 3, Message: "bad"}, {File: "b.yaml", Message: "worse"}}
	for _, c := range []struct {
		result *rollout.Result
		err    error
		want   string
	}{
		{&rollout.Result{Verdict: rollout.Healthy}, nil, ""},
		{ofHook, nil, "before hook deployment/web: exit 1"},
		{undone, kube.ErrUnreachable, "deployment/web: exit 3; its rollback failed too: deployment/web: late"},
		{failedWith("WriteFailed: a.yaml:3: bad"), two, "a.yaml:3: bad (and 1 more)"},
		{nil, errors.New("no answer\nsecond line"), "no answer"},
		{nil, errors.New(strings.Repeat("é", 1000)), strings.Repeat("é", 250) + "…"},
	} {
		if got := Cause(c.result, c.err); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
