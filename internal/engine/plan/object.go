package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Object is one object of a bundle. Its entry's ID, APIVersion and Manifest are set, and the planner fills in the rest.
// It is held as JSON, which takes far less memory than a decoded object.
type Object struct {
	record.Entry
	GVK schema.GroupVersionKind
	// Source gives an error its file and line. Of a Secret it also has the values.
	Source manifest.Object
	// Resource is nil if the cluster does not serve the kind yet.
	Resource *kube.Resource
	// APIDown is set if the kind is not served because its aggregated API does not answer.
	APIDown bool
	// HasRepeats is set if a list in the manifest repeats a key, which server-side apply refuses.
	HasRepeats bool
	// Restores is set if the write puts an adopted object back. It is the object as it was before the release took it.
	Restores json.RawMessage
}

// Get reads a field of the manifest.
func (o *Object) Get(path string) gjson.Result { return gjson.GetBytes(o.Manifest, path) }

// Is reports whether the object is of a kind.
func (o *Object) Is(kind schema.GroupKind) bool { return o.ID.GroupKind() == kind }

// NamespaceID is the ID of the Namespace that holds the object.
func (o *Object) NamespaceID() manifest.ID { return NamespaceID(o.ID.Namespace) }

// NamespaceID returns the ID of the Namespace with a name.
func NamespaceID(name string) manifest.ID { return manifest.ID{Kind: kinds.Namespace.Kind, Name: name} }

// IsScalable reports whether an autoscaler could target the object.
func (o *Object) IsScalable() bool {
	return o.ID.Namespace != "" && o.Resource != nil && o.Resource.HasSubresource("scale")
}

// HasFixedPods reports whether the kind's pod spec cannot change.
func (o *Object) HasFixedPods() bool { return o.Is(kinds.Job) || o.Is(kinds.Pod) }

// podSpec returns the spec of the object's pods as JSON, or nothing for a kind that has none.
func (o *Object) podSpec() string {
	path := podspec.SpecPath(o.ID.GroupKind())
	if path == nil {
		return ""
	}
	return o.Get(strings.Join(path, ".")).Raw
}

// references lists what the object's pods use. If their spec does not parse, the server will say what is wrong with it.
func (o *Object) references() []podspec.Reference {
	var spec corev1.PodSpec
	if json.Unmarshal([]byte(o.podSpec()), &spec) != nil {
		return nil
	}
	return podspec.References(&spec)
}

// RollsOver reports whether the workload's controller replaces this pod when the template changes.
func (o *Object) RollsOver(pod *corev1.Pod) bool {
	onDelete := o.Get("spec.updateStrategy.type").Str == string(appsv1.OnDeleteStatefulSetStrategyType)
	if !kinds.RollsOut(o.ID.GroupKind()) || o.Get("spec.paused").Bool() || onDelete {
		return false
	}
	if !o.Is(kinds.StatefulSet) {
		return true
	}
	first, partition := o.Get("spec.ordinals.start").Int(), o.Get("spec.updateStrategy.rollingUpdate.partition").Int()
	return !podspec.IsBelowPartition(pod, int(first), int(partition))
}

// Fingerprint changes whenever anyone may have changed what a manager applied to the live object.
func (o *Object) Fingerprint(live *Live, manager string) string {
	// Field managers alone miss two changes: a list that was only reordered, and a Secret's data that was written as
	// stringData. The generation shows those. A kind without one has its resource version, unless a status keeps changing that.
	version := strconv.FormatInt(live.Generation, 10)
	if live.Generation == 0 && (!o.Resource.HasSubresource("status") || o.Is(kinds.Service)) {
		version = live.ResourceVersion
	}
	return ownership.Fingerprint(live.ManagedFields, manager, version)
}

// DefinedKind returns the kind that a CRD, given as JSON, defines.
func DefinedKind(crd []byte) schema.GroupKind {
	return schema.GroupKind{Group: gjson.GetBytes(crd, "spec.group").Str, Kind: gjson.GetBytes(crd, "spec.names.kind").Str}
}

// Live is an object as the server sent it. Most are never looked into, so only the metadata is decoded.
type Live struct {
	metav1.ObjectMeta
	// Raw is the whole object as JSON. It is nil if only the metadata was read.
	Raw []byte
	// Fingerprint is [Object.Fingerprint] for the release. It is worked out once, as the object is read for the planner,
	// because the planner may run several times.
	Fingerprint string
}

// UnmarshalJSON keeps a copy of the text.
func (l *Live) UnmarshalJSON(data []byte) error {
	l.Raw = bytes.Clone(data)
	return utiljson.Unmarshal([]byte(gjson.GetBytes(data, "metadata").Raw), &l.ObjectMeta)
}

// Get reads a field of the whole object.
func (l *Live) Get(path string) gjson.Result { return gjson.GetBytes(l.Raw, path) }

// IsTerminating reports whether the object exists and is being deleted. It accepts nil.
func (l *Live) IsTerminating() bool { return l != nil && l.DeletionTimestamp != nil }

// IsGone reports whether the object does not exist or is being deleted. It accepts nil.
func (l *Live) IsGone() bool { return l == nil || l.DeletionTimestamp != nil }

// Content decodes the object, without its status and the server's bookkeeping.
func (l *Live) Content(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	object, err := Decode(l.Raw)
	if err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(gvk)
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object, nil
}

// Decode parses a JSON object. Its error leaves out the parser's own words, which can quote a Secret.
func Decode(text []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(text, &object.Object); err != nil {
		return nil, fmt.Errorf("read an object: %T", err)
	}
	return object, nil
}

// Edited returns a copy of a JSON object with a change made to it.
func Edited(text []byte, change func(*unstructured.Unstructured) error) ([]byte, error) {
	object, err := Decode(text)
	if err == nil {
		err = change(object)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(object.Object)
}
