package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// step is how far an item has come.
type step int

const (
	unserved  step = iota // the cluster does not serve its kind yet
	unchecked             // it may need writing
	checked               // it needs writing, and the server has accepted a dry run
	settled               // it was written, or needs no writing
)

// item is one object on its way into the cluster.
type item struct {
	source   manifest.Object // as read, to place errors
	id       manifest.ID
	gvk      schema.GroupVersionKind
	resource *kube.Resource
	stage    stage
	step     step
	// checkFrom is the first stage at which a dry run can succeed.
	checkFrom stage

	// entry is what the record is to say. Its Manifest is what is sent.
	entry record.Entry
	live  *snapshot // nil if there is no such object
	// existed is whether there was one when the run first looked.
	existed bool
	// takeover is set while the fields of earlier managers are yet to become ours.
	takeover func(metav1.ManagedFieldsEntry) bool
	// seized are single fields of other managers that the takeover includes, so that the apply removes them.
	seized *fieldpath.Set
	// hasRepeats is set if a list of the manifest repeats a key, which server-side apply refuses.
	hasRepeats bool
	// changesTemplate is set once the server has shown that the write changes a workload's pod template.
	changesTemplate bool
	// changedKeys are those of a ConfigMap or Secret whose values the write changes.
	changedKeys []string
	// warnedOfFields is set once the fields that the write takes from others have been named.
	warnedOfFields bool
	// autoscalersHidden is set if the caller may not list those of the item's namespace.
	autoscalersHidden bool
	// wasIdle is set if the run found it at no replicas despite an autoscaler, which its rollback must restore.
	wasIdle bool
	// restores is set if the item puts an adopted object back as it was.
	restores *leftover

	action    rollout.Action
	note      string // for a dry run's result
	preview   *snapshot
	writtenAt time.Time
	// refusal is why an automatic rollback had to leave the object out.
	refusal error
}

func (it *item) get(path string) gjson.Result { return gjson.GetBytes(it.entry.Manifest, path) }

func (it *item) is(kind schema.GroupKind) bool { return it.id.GroupKind() == kind }

func (it *item) pending() bool { return it.step != settled }

func (it *item) fault(path string, reason manifest.Reason, format string, args ...any) manifest.Errors {
	fault := it.source.ErrorAt(path, fmt.Sprintf(format, args...))
	fault.Reason = reason
	return manifest.Errors{fault}
}

// edited returns a JSON object with a change made to it.
func edited(object []byte, change func(*unstructured.Unstructured) error) ([]byte, error) {
	u, err := decode(object)
	if err == nil {
		err = change(u)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(u.Object)
}

func decode(object []byte) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(object, &u.Object); err != nil {
		return nil, fmt.Errorf("read an object: %T", err) // the parser's own words can quote a Secret
	}
	return u, nil
}

// snapshot is an object as the server sent it. Most are never looked into, so only the metadata is decoded.
type snapshot struct {
	metav1.ObjectMeta
	raw []byte // nil if only the metadata was fetched
}

func (s *snapshot) UnmarshalJSON(data []byte) error {
	s.raw = bytes.Clone(data)
	return utiljson.Unmarshal([]byte(gjson.GetBytes(data, "metadata").Raw), &s.ObjectMeta)
}

// content is the object without its status and the server's bookkeeping.
func (s *snapshot) content(gvk schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	u, err := decode(s.raw)
	if err != nil {
		return nil, err
	}
	u.SetGroupVersionKind(gvk)
	delete(u.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	return u, nil
}
