package syncstate

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/landfall-dev/landfall/kube"
)

// Watched is a release's state as a watch of metadata, or a write, last showed it. It can be updated without a read.
type Watched struct {
	Namespace, Release string
	// meta is nil if the release has no stored state.
	meta *metav1.ObjectMeta
}

// Watch takes the metadata of a Secret that [Selector] matches.
func Watch(meta metav1.ObjectMeta) Watched {
	meta.ManagedFields = nil
	return Watched{Namespace: meta.Namespace, Release: meta.Labels[labelName], meta: &meta}
}

// State decodes the state. The names are set even with an error.
func (w Watched) State() (State, error) {
	if w.meta == nil {
		return State{Namespace: w.Namespace, Release: w.Release}, nil
	}
	return Decode(w.meta)
}

// Version is the Secret's resourceVersion, or empty if there is no stored state.
func (w Watched) Version() string {
	if w.meta == nil {
		return ""
	}
	return w.meta.ResourceVersion
}

// UID is the Secret's, or empty if there is no stored state.
func (w Watched) UID() types.UID {
	if w.meta == nil {
		return ""
	}
	return w.meta.UID
}

// IsNewer reports whether one resourceVersion of a Secret comes after another. Any comes after an empty one.
func IsNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	if err != nil {
		return version != "" && version != than
	}
	return order > 0
}

// Update is the function [Update], except that it reads the state only if that has changed since it was seen.
func (w Watched) Update(ctx context.Context, cluster *kube.Cluster, change func(*State)) (Watched, error) {
	for {
		next, err := w.tryUpdate(ctx, cluster, change)
		isStale := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && w.meta != nil
		if !isStale {
			return next, err
		}
		secret, err := kube.Get[corev1.Secret](ctx, cluster, w.Namespace, place{roleRelease, w.Namespace, w.Release}.secretName())
		switch {
		case apierrors.IsNotFound(err):
			w.meta = nil
		case err != nil:
			return w, err
		default:
			w.meta = Watch(secret.ObjectMeta).meta
		}
	}
}

func (w Watched) tryUpdate(ctx context.Context, cluster *kube.Cluster, change func(*State)) (Watched, error) {
	state, err := w.State()
	if err != nil {
		return w, err
	}
	edit(&state, change)
	encoded, err := json.Marshal(state)
	if err != nil {
		return w, err
	}
	secret, send := place{roleRelease, w.Namespace, w.Release}.emptySecret(), kube.Create[corev1.Secret]
	if w.meta != nil {
		secret.ObjectMeta, send = *w.meta, kube.Update[corev1.Secret]
		secret.Annotations = maps.Clone(secret.Annotations)
	}
	if secret.Annotations[annotationState] == string(encoded) {
		return w, nil
	}
	secret.Annotations[annotationState] = string(encoded)
	stored, err := send(ctx, cluster, secret, kube.WriteOptions{})
	if err != nil {
		return w, err
	}
	return Watch(stored.ObjectMeta), nil
}

// Request asks a sync to look at its source now, whichever replica runs it. Only the sync's name and namespace count.
func Request(ctx context.Context, cluster *kube.Cluster, sync Sync) error {
	_, err := update(ctx, cluster, place{roleSync, sync.Namespace, sync.Name}, func(status *Status) {
		status.Requested = cluster.Now().UTC()
	})
	return err
}

// OnRequest calls wake for each [Request] after the one at the given time. It returns when the context ends, or when the
// server refuses the watch.
func OnRequest(ctx context.Context, cluster *kube.Cluster, sync Sync, last time.Time, wake func()) error {
	name := place{roleSync, sync.Namespace, sync.Name}.secretName()
	_, err := kube.Wait(ctx, cluster, sync.Namespace, name, func(secret *corev1.Secret) bool {
		var status Status
		if secret != nil && decode(secret, &status) == nil && !status.Requested.Equal(last) {
			last = status.Requested
			wake()
		}
		return false
	})
	return err
}
