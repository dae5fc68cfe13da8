package syncstate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

// The state is in a Secret, so that it needs no right that the record does not. It is in an annotation, so that a list
// or a watch of metadata gives all of it. The Secret has the record's type, so that whatever hides the one hides the other.
const (
	format = 1

	labelRole        = "landfall.dev/sync"
	labelName        = "landfall.dev/sync-subject"
	annotationFormat = "landfall.dev/format"
	annotationState  = "landfall.dev/state"

	roleRelease = "release"
	roleSync    = "source"

	// Selector is the label selector of the Secrets that hold the states of releases.
	Selector = labelRole + "=" + roleRelease
)

// Get reads a release's state. A release that has none gets the zero state.
func Get(ctx context.Context, cluster *kube.Cluster, namespace, release string) (State, error) {
	state := State{Release: release, Namespace: namespace}
	_, err := read(ctx, cluster, place{roleRelease, namespace, release}, &state)
	return state, err
}

// List reads the states in a namespace, or in all of them if that is empty. It returns those that it can read even if
// there is an error.
func List(ctx context.Context, cluster *kube.Cluster, namespace string) ([]State, error) {
	secrets, err := list(ctx, cluster, namespace, roleRelease)
	var states []State
	for _, secret := range secrets {
		state, decodeErr := Decode(secret)
		if decodeErr == nil {
			states = append(states, state)
		}
		err = errors.Join(err, decodeErr)
	}
	slices.SortFunc(states, func(a, b State) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Release, b.Release))
	})
	return states, err
}

func list(ctx context.Context, cluster *kube.Cluster, namespace, role string) ([]*metav1.PartialObjectMetadata, error) {
	resource, err := cluster.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return nil, err
	}
	return kube.List[metav1.PartialObjectMetadata](ctx, resource, namespace, kube.Selector{Labels: labelRole + "=" + role})
}

// SecretName is that of the Secret which holds a release's state.
func SecretName(release string) string { return place{role: roleRelease, name: release}.secretName() }

// SecretName is that of the Secret which holds the sync's status.
func (s Sync) SecretName() string { return place{role: roleSync, name: s.Name}.secretName() }

// Decode reads the state from the metadata of a Secret that [Selector] matches. The names are set even with an error.
func Decode(secret metav1.Object) (State, error) {
	state := State{Release: secret.GetLabels()[labelName], Namespace: secret.GetNamespace()}
	return state, decode(secret, &state)
}

// From is [Decode] for the state that a release's record was read with, which may be nil.
func From(namespace, release string, secret *metav1.ObjectMeta) (State, error) {
	if secret == nil {
		return State{Release: release, Namespace: namespace}, nil
	}
	return Decode(secret)
}

// Update has change edit a release's state, and stores it unless it is the same. If someone else writes in between,
// change is called again with what they wrote. It returns the state as stored.
func Update(ctx context.Context, cluster *kube.Cluster, namespace, release string, change func(*State)) (State, error) {
	return update(ctx, cluster, place{roleRelease, namespace, release}, func(state *State) {
		state.Release, state.Namespace = release, namespace
		edit(state, change)
	})
}

// edit makes a change to a state that is about to be stored. It counts a failure that the change stores, and bounds the rest.
func edit(state *State, change func(*State)) {
	failures, before := state.Failures, state.failure()
	change(state)
	state.Failures = failures
	if after := state.failure(); after != before && after != (failure{}) {
		state.Failures++
	}
	state.bound()
}

// failure tells one stored failure from the next.
type failure struct {
	digest string
	phase  Phase
	tries  int
}

func (s State) failure() failure {
	if s.Attempt == nil || s.Attempt.Phase != Held && s.Attempt.Phase != Retrying {
		return failure{}
	}
	return failure{s.Attempt.Digest, s.Attempt.Phase, s.Attempt.Tries}
}

// Delete forgets a release's state, if it has one.
func Delete(ctx context.Context, cluster *kube.Cluster, namespace, release string) error {
	return kube.Delete[corev1.Secret](ctx, cluster, namespace, place{roleRelease, namespace, release}.secretName(), kube.DeleteOptions{})
}

// GetStatus reads a sync's status. A sync that has stored none gets the zero status.
func GetStatus(ctx context.Context, cluster *kube.Cluster, sync Sync) (Status, error) {
	var status Status
	_, err := read(ctx, cluster, place{roleSync, sync.Namespace, sync.Name}, &status)
	return status, err
}

// ListStatuses reads the statuses of the syncs in a namespace, or in all of them if that is empty. One that cannot be
// decoded has only its names, and the reason as its Problem.
func ListStatuses(ctx context.Context, cluster *kube.Cluster, namespace string) ([]Status, error) {
	secrets, err := list(ctx, cluster, namespace, roleSync)
	statuses := make([]Status, len(secrets))
	for i, secret := range secrets {
		if err := decode(secret, &statuses[i]); err != nil {
			statuses[i] = Status{Problem: err.Error()}
		}
		statuses[i].Sync.Name, statuses[i].Sync.Namespace = secret.Labels[labelName], secret.Namespace
	}
	return statuses, err
}

// UpdateStatus is [Update] for a sync's status.
func UpdateStatus(ctx context.Context, cluster *kube.Cluster, sync Sync, change func(*Status)) (Status, error) {
	return update(ctx, cluster, place{roleSync, sync.Namespace, sync.Name}, func(status *Status) {
		status.Sync = sync
		change(status)
		status.bound()
	})
}

// place is where a state or a status is stored.
type place struct{ role, namespace, name string }

// secretName cannot be that of a revision, which starts with "landfall.".
func (p place) secretName() string { return "landfall-" + p.role + "." + p.name }

// emptySecret gives a release's state the labels by which one list finds it together with the release's revisions.
func (p place) emptySecret() *corev1.Secret {
	labels := map[string]string{labelRole: p.role, labelName: p.name}
	if p.role == roleRelease {
		maps.Copy(labels, record.StateLabels(p.name))
	}
	return &corev1.Secret{Type: record.SecretType, ObjectMeta: metav1.ObjectMeta{
		Name: p.secretName(), Namespace: p.namespace, Labels: labels,
		Annotations: map[string]string{annotationFormat: strconv.Itoa(format), annotationState: "{}"},
	}}
}

// read returns a nil Secret if there is none.
func read[T any](ctx context.Context, cluster *kube.Cluster, at place, into *T) (*corev1.Secret, error) {
	secret, err := kube.Get[corev1.Secret](ctx, cluster, at.namespace, at.secretName())
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return secret, decode(secret, into)
}

func decode[T any](secret metav1.Object, into *T) error {
	annotations := secret.GetAnnotations()
	stored, _ := strconv.Atoi(annotations[annotationFormat])
	name := secret.GetNamespace() + "/" + secret.GetName()
	switch {
	case stored > format:
		return fmt.Errorf("%w: Secret %s has format %d, and this version reads up to %d; upgrade Landfall", record.ErrNewer, name, stored, format)
	case stored < 1 || json.Unmarshal([]byte(annotations[annotationState]), into) != nil:
		return fmt.Errorf("%w: the annotations of Secret %s were changed; delete it to go on without its state", record.ErrDamaged, name)
	}
	return nil
}

func update[T any](ctx context.Context, cluster *kube.Cluster, at place, change func(*T)) (T, error) {
	for {
		var value T
		secret, err := read(ctx, cluster, at, &value)
		if err != nil {
			return value, err
		}
		change(&value)
		err = write(ctx, cluster, at, secret, value)
		wasDeleted := secret != nil && apierrors.IsNotFound(err)
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !wasDeleted {
			return value, err
		}
	}
}

// write replaces the Secret that was read, or creates one if that is nil.
func write[T any](ctx context.Context, cluster *kube.Cluster, at place, secret *corev1.Secret, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	send := kube.Update[corev1.Secret]
	if secret == nil {
		send = kube.Create[corev1.Secret]
		secret = at.emptySecret()
	}
	if secret.Annotations[annotationState] == string(encoded) {
		return nil
	}
	secret.Annotations[annotationState] = string(encoded)
	_, err = send(ctx, cluster, secret, kube.WriteOptions{})
	return err
}
