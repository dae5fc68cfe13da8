package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// planApply plans an apply. Only the server can say which pod templates change, so a run with a canary is planned twice:
// the first plan says what to dry-run, and the second has the answers.
func (r *run) planApply(ctx context.Context, live *observe.Objects) (plan.Plan, error) {
	p, err := planWithContent(ctx, r.in, live, plan.Make)
	if err != nil || len(r.in.Options.Canary) == 0 || len(p.Errors) > 0 {
		return p, err
	}
	in := r.in
	in.Live = live.State()
	in.Canary, err = r.readForCanary(ctx, p.Writes())
	if err != nil {
		return plan.Plan{}, err
	}
	p, err = plan.Make(in)
	if err == nil && p.Canary != nil && len(p.Errors) == 0 {
		err = p.Canary.CheckRights(ctx, r.Cluster)
	}
	return p, err
}

func (r *run) readForCanary(ctx context.Context, writes []*plan.Write) (*plan.CanaryInput, error) {
	in := &plan.CanaryInput{
		ID: r.canaryID, Namespace: r.Cluster.Namespace(),
		Deployments: map[manifest.ID]plan.DeploymentChange{}, Config: map[manifest.ID]*unstructured.Unstructured{},
	}
	changed := filter.Keep(writes, func(w *plan.Write) bool {
		isConfig := w.Is(kinds.ConfigMap) || w.Is(kinds.Secret)
		return w.IsPending() && (w.Is(kinds.Deployment) || isConfig && (w.Live.IsGone() || len(w.ChangedKeys) > 0))
	})
	var mu sync.Mutex
	err := session.Each(ctx, r.Session, changed, func(ctx context.Context, w *plan.Write) error {
		t := write.NewTask(*w)
		wanted, isSame, err := r.preview(ctx, t)
		if err != nil || isSame {
			return err
		}
		content, err := plan.Decode(wanted)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if !w.Is(kinds.Deployment) {
			in.Config[w.ID] = content
		} else if change, isValid := deploymentChange(w.Live, wanted, content); isValid {
			change.IsRecreated = t.Action == rollout.Recreated
			in.Deployments[w.ID] = change
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var deployments []*appsv1.Deployment
	for change := range maps.Values(in.Deployments) {
		deployments = append(deployments, change.Wanted)
	}
	in.Surroundings, err = observe.Surroundings(ctx, r.Cluster, deployments, plannedSurroundings(writes))
	return in, err
}

// preview returns an object as its write would leave it. isSame is set for a Deployment that keeps its pod template.
// An object that the server rejects is returned as its manifest has it, and the run's own dry run reports the error.
func (r *run) preview(ctx context.Context, t *write.Task) (wanted []byte, isSame bool, _ error) {
	if t.Live.IsGone() {
		return t.Manifest, false, nil
	}
	keepNothing := func(context.Context, record.Entry, *plan.Live) (string, error) { return "", nil }
	writer := write.Writer{Session: r.Session, Previews: true, WhyKeep: keepNothing}
	_, err := writer.DryRun(ctx, t)
	_, isInputError := errors.AsType[manifest.Errors](t.Explain(err))
	switch {
	case err != nil && !isInputError && !apierror.IsWebhookDown(err):
		return nil, false, err
	case t.Preview == nil:
		return t.Manifest, false, nil
	}
	return t.Preview.Raw, t.Is(kinds.Deployment) && !t.ChangesTemplate, nil
}

// deploymentChange reports whether the Deployment decodes. The server says what is wrong with one that does not.
func deploymentChange(live *plan.Live, wanted []byte, content *unstructured.Unstructured) (plan.DeploymentChange, bool) {
	change := plan.DeploymentChange{Content: content}
	err := json.Unmarshal(wanted, &change.Wanted)
	if err == nil && !live.IsGone() {
		err = json.Unmarshal(live.Raw, &change.Live)
	}
	return change, err == nil
}

// plannedSurroundings returns the Services and claims of the bundle.
func plannedSurroundings(writes []*plan.Write) canarycopy.Surroundings {
	planned := canarycopy.Surroundings{
		NewServices: map[manifest.ID]*corev1.ServiceSpec{}, Claims: map[manifest.ID][]corev1.PersistentVolumeAccessMode{},
	}
	for _, w := range writes {
		var service corev1.Service
		var claim corev1.PersistentVolumeClaim
		switch {
		case w.Is(kinds.Service) && w.IsPending() && json.Unmarshal(w.Manifest, &service) == nil:
			planned.NewServices[w.ID] = &service.Spec
		case w.Is(kinds.PersistentVolumeClaim) && json.Unmarshal(w.Manifest, &claim) == nil:
			planned.Claims[w.ID] = claim.Spec.AccessModes
		}
	}
	return planned
}
