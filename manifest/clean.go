package manifest

import (
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// Clean returns a deep copy that is fit to send. It lacks the status and the metadata that the server sets, and a
// Secret's stringData is folded into its data, so that a key removed from the file leaves the cluster.
//
// An object with a uid is an export. It also loses what tied it to its first cluster, such as its owners,
// a Service's addresses and a claim's binding.
func (o Object) Clean() Object {
	original := o.Unstructured
	o.Unstructured = &unstructured.Unstructured{Object: copyMap(o.Object)}
	kind := o.GroupVersionKind().GroupKind()
	metadata := mapAt(o.Object, "metadata")
	if o.GetUID() != "" {
		cleanExport(kind, o.Object, lastApplied(original))
	}
	delete(o.Object, "status")
	deleteKeys(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink")
	deleteEntries(metadata, "annotations", lastAppliedAnnotation, "deployment.kubernetes.io/revision",
		"deprecated.daemonset.template.generation")
	deleteNullTimestamps(o.Object)
	switch kind {
	case kinds.Job:
		cleanJob(o.Object)
	case kinds.Secret:
		foldStringData(o.Object)
	case kinds.ClusterRole:
		if o.Object["aggregationRule"] != nil {
			delete(o.Object, "rules") // a controller keeps them, and even an empty list would wipe them for a moment
		}
	}
	return o
}

func cleanExport(kind schema.GroupKind, object, applied map[string]any) {
	metadata, spec := mapAt(object, "metadata"), mapAt(object, "spec")
	// Owners are named by uid. Where there is no such owner, the garbage collector deletes the object.
	delete(metadata, "ownerReferences")
	switch kind {
	case kinds.Service:
		cleanService(spec, mapAt(applied, "spec"))
	case kinds.PersistentVolumeClaim:
		if mapAt(metadata, "annotations")["pv.kubernetes.io/bound-by-controller"] != nil {
			delete(spec, "volumeName")
		}
		deleteEntries(metadata, "annotations", "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
			"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
			"volume.beta.kubernetes.io/storage-provisioner")
	case kinds.PersistentVolume:
		deleteKeys(mapAt(spec, "claimRef"), "uid", "resourceVersion")
	case kinds.Pod:
		delete(spec, "ephemeralContainers") // refused in a new pod
		if mapAt(applied, "spec")["nodeName"] == nil {
			delete(spec, "nodeName")
		}
	case kinds.Secret:
		// The token controller deletes a Secret that names another account's uid.
		deleteEntries(metadata, "annotations", "kubernetes.io/service-account.uid")
	}
}

// cleanService drops what the server allocated. Clients outside the cluster may depend on a NodePort Service's
// ports, so those go only if the last applied spec shows that nobody chose them.
func cleanService(spec, applied map[string]any) {
	if spec["clusterIP"] != "None" {
		deleteKeys(spec, "clusterIP", "clusterIPs")
	}
	if applied["healthCheckNodePort"] == nil {
		delete(spec, "healthCheckNodePort")
	}
	if applied == nil && spec["type"] == "NodePort" {
		return
	}
	for _, item := range listAt(spec, "ports") {
		port := mapAt(item)
		number, _ := port["nodePort"].(int64)
		if !slices.ContainsFunc(listAt(applied, "ports"), func(chosen any) bool { return mapAt(chosen)["nodePort"] == number }) {
			delete(port, "nodePort")
		}
	}
}

// cleanJob drops the selector and labels that the server made from the Job's uid, and refuses in a new Job.
func cleanJob(job map[string]any) {
	spec := mapAt(job, "spec")
	selected := mapAt(spec, "selector", "matchLabels")
	if spec["manualSelector"] == true || selected["controller-uid"] == nil && selected["batch.kubernetes.io/controller-uid"] == nil {
		return
	}
	delete(spec, "selector")
	for _, metadata := range []map[string]any{mapAt(job, "metadata"), mapAt(spec, "template", "metadata")} {
		deleteEntries(metadata, "labels", "controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name")
	}
}

// foldStringData leaves values of the wrong type where they are, for the server to refuse.
func foldStringData(secret map[string]any) {
	plain, data := mapAt(secret, "stringData"), mapAt(secret, "data")
	if data == nil && secret["data"] != nil {
		return
	}
	for key, value := range plain {
		if text, ok := value.(string); ok || value == nil {
			if data == nil {
				data = map[string]any{}
				secret["data"] = data
			}
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(plain, key)
		}
	}
	if secret["stringData"] == nil || plain != nil && len(plain) == 0 {
		delete(secret, "stringData")
	}
}

func deleteNullTimestamps(value any) {
	switch value := value.(type) {
	case map[string]any:
		if metadata := mapAt(value, "metadata"); metadata["creationTimestamp"] == nil {
			delete(metadata, "creationTimestamp")
		}
		for _, field := range value {
			deleteNullTimestamps(field)
		}
	case []any:
		for _, item := range value {
			deleteNullTimestamps(item)
		}
	}
}

// lastApplied returns the object as client-side kubectl apply last sent it, or nil.
func lastApplied(u *unstructured.Unstructured) map[string]any {
	text, _ := mapAt(u.Object, "metadata", "annotations")[lastAppliedAnnotation].(string)
	var applied map[string]any
	if text == "" || json.Unmarshal([]byte(text), &applied) != nil {
		return nil
	}
	return applied
}

func deleteKeys(fields map[string]any, keys ...string) {
	for _, key := range keys {
		delete(fields, key)
	}
}

// deleteEntries removes labels or annotations, and their map if that empties it.
func deleteEntries(metadata map[string]any, field string, keys ...string) {
	if entries := mapAt(metadata, field); len(entries) > 0 {
		deleteKeys(entries, keys...)
		if len(entries) == 0 {
			delete(metadata, field)
		}
	}
}
