package drain_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestReasonsAreIndependent(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	node := s.nodes[0]
	for i, step := range []struct {
		do, reason string
		want       []string
	}{
		{"cordon", drain.Updating, []string{"updating"}},
		{"cordon", drain.Updating, []string{"updating"}},
		{"cordon", `disk "a", ü`, []string{"updating", `disk "a", ü`}},
		{"uncordon", "", []string{"updating", `disk "a", ü`}},
		{"uncordon", drain.Updating, []string{`disk "a", ü`}},
		{"uncordon", `disk "a", ü`, nil},

		{"kubectl", "cordon", []string{"manual"}},
		{"cordon", drain.Rebooting, []string{"manual", "rebooting"}},
		{"uncordon", drain.Rebooting, []string{"manual"}},
		{"cordon", drain.Rebooting, []string{"manual", "rebooting"}},
		{"uncordon", "", []string{"rebooting"}},

		{"kubectl", "uncordon", nil},
		{"kubectl", "cordon", []string{"manual"}},
		{"uncordon", drain.Rebooting, []string{"manual"}},
		{"uncordon", "", nil},
	} {
		switch step.do {
		case "cordon":
			sandboxtest.Must(drain.Cordon(t.Context(), s.cluster, node, step.reason))(t)
		case "uncordon":
			sandboxtest.Must(drain.Uncordon(t.Context(), s.cluster, node, step.reason))(t)
		default:
			s.sandbox.Kubectl(t, "", step.reason, node)
		}
		if got := s.node(0).Spec.Unschedulable; got != (len(step.want) > 0) {
			t.Fatalf("step %d: unschedulable is %t, want the reasons %q", i, got, step.want)
		}
		for _, reason := range []string{"manual", "updating", "rebooting", `disk "a", ü`} {
			if got := sandboxtest.Must(drain.IsCordoned(t.Context(), s.cluster, node, reason))(t); got != slices.Contains(step.want, reason) {
				t.Fatalf("step %d: cordoned for %q is %t, want the reasons %q", i, reason, got, step.want)
			}
		}
	}
	if left := s.node(0).Annotations["landfall.dev/cordon"]; left != "" {
		t.Errorf("the annotation is left: %s", left)
	}
}

func TestRacingCordonsAreAllKept(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var racing sync.WaitGroup
	for i := range 8 {
		racing.Go(func() {
			if _, err := drain.Cordon(t.Context(), s.cluster, s.nodes[0], fmt.Sprint("reason ", i)); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	if result := sandboxtest.Must(drain.Uncordon(t.Context(), s.cluster, s.nodes[0], "none"))(t); len(result.Reasons) != 8 || result.Changed {
		t.Errorf("got %+v, want all eight reasons", result)
	}
}

func TestALaterVersionsReasonsAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	sandboxtest.Must(drain.Cordon(t.Context(), s.cluster, s.nodes[0], ""))(t)
	s.patchNode(s.nodes[0], `{"metadata":{"annotations":{"landfall.dev/cordon":"{\"version\":2}"}}}`)
	if _, err := drain.Uncordon(t.Context(), s.cluster, s.nodes[0], ""); !errors.Is(err, kube.ErrInvalid) || !s.node(0).Spec.Unschedulable {
		t.Errorf("got %v, want a refusal", err)
	}
	if _, err := drain.Cordon(t.Context(), s.cluster, s.nodes[0]+"-none", ""); !errors.Is(err, kube.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}
