package canarycopy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// Set is the copies of one canary. They are not typed, so that they keep the fields of a newer Kubernetes.
type Set struct {
	// ID and Release are as in [Marks].
	ID, Release string
	Deployments []Deployment
	// Config holds the copies of ConfigMaps and Secrets.
	Config []Copy
}

// Copy is one object's copy.
type Copy struct {
	Original manifest.ID
	Object   *unstructured.Unstructured
}

// ID is the copy's own.
func (c Copy) ID() manifest.ID { return manifest.IDOf(c.Object) }

// Deployment is the copy of a Deployment. It starts with no replicas.
type Deployment struct {
	Copy
	// Replicas is what the change asks for. A step goes by it if the original has none.
	Replicas int32
	// Serves is set if a Service may send requests to its pods.
	Serves bool
	// IsRecreated is set if the real write deletes the original and its pods, and creates it again.
	IsRecreated bool
}

// Ref returns where the copies are.
func (s *Set) Ref() Ref {
	var originals []manifest.ID
	for _, c := range s.All() {
		originals = append(originals, c.Original)
	}
	return Ref{ID: s.ID, Namespaces: Namespaces(originals)}
}

// Namespaces returns those of some objects, in order.
func Namespaces(objects []manifest.ID) []string {
	namespaces := map[string]bool{}
	for _, id := range objects {
		namespaces[id.Namespace] = true
	}
	delete(namespaces, "")
	return slices.Sorted(maps.Keys(namespaces))
}

// All returns the copies, those of Deployments first.
func (s *Set) All() (all []Copy) {
	for _, deployment := range s.Deployments {
		all = append(all, deployment.Copy)
	}
	return append(all, s.Config...)
}

// AddConfig copies a ConfigMap or Secret as a change would leave it. The copy has none of its labels and annotations,
// by which sidecars and replicators would pick it up as a second one.
func (s *Set) AddConfig(id manifest.ID, wanted *unstructured.Unstructured) {
	object := s.newObject(id, wanted, nil)
	for _, field := range []string{"data", "binaryData", "stringData", "type", "immutable"} {
		if value, has := wanted.Object[field]; has {
			object.Object[field] = value
		}
	}
	// The server refuses a token without the name of its account.
	if account := wanted.GetAnnotations()[corev1.ServiceAccountNameKey]; account != "" {
		annotations := object.GetAnnotations()
		annotations[corev1.ServiceAccountNameKey] = account
		object.SetAnnotations(annotations)
	}
	s.Config = append(s.Config, Copy{id, object})
}

// AddDeployment copies a Deployment as a change would leave it. Add the configuration first.
// The copy keeps the labels, which an admission policy may ask for.
func (s *Set) AddDeployment(id manifest.ID, wanted *unstructured.Unstructured, serves bool) error {
	object := s.newObject(id, wanted, wanted.GetLabels())
	object.Object["spec"] = wanted.DeepCopy().Object["spec"]
	replicas, isSet, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	if !isSet {
		replicas = 1
	}
	if err := unstructured.SetNestedField(object.Object, int64(0), "spec", "replicas"); err != nil {
		return err
	}
	for _, labels := range [][]string{{"spec", "selector", "matchLabels"}, {"spec", "template", "metadata", "labels"}} {
		if err := unstructured.SetNestedField(object.Object, s.ID, append(labels, Label)...); err != nil {
			return err
		}
	}
	s.UseCopies(object, id.Namespace)
	s.Deployments = append(s.Deployments, Deployment{Copy: Copy{id, object}, Replicas: int32(replicas), Serves: serves})
	return nil
}

func (s *Set) newObject(id manifest.ID, wanted *unstructured.Unstructured, labels map[string]string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(wanted.GroupVersionKind())
	object.SetNamespace(id.Namespace)
	object.SetName(Name(id.Name, s.ID))
	object.SetAnnotations(Marks{Original: id.Name, Release: s.Release}.annotations())
	all := map[string]string{}
	maps.Copy(all, labels)
	all[Label] = s.ID
	object.SetLabels(all)
	return object
}

// namePaths are the places in a pod's spec that name a ConfigMap or Secret. They pass through lists.
var namePaths = map[string][]string{
	kinds.ConfigMap.Kind: {
		"volumes.configMap.name", "volumes.projected.sources.configMap.name",
		"containers.envFrom.configMapRef.name", "containers.env.valueFrom.configMapKeyRef.name",
		"initContainers.envFrom.configMapRef.name", "initContainers.env.valueFrom.configMapKeyRef.name",
	},
	kinds.Secret.Kind: {
		"volumes.secret.secretName", "volumes.projected.sources.secret.name", "volumes.csi.nodePublishSecretRef.name",
		"containers.envFrom.secretRef.name", "containers.env.valueFrom.secretKeyRef.name",
		"initContainers.envFrom.secretRef.name", "initContainers.env.valueFrom.secretKeyRef.name",
		"imagePullSecrets.name",
	},
}

// UseCopies changes an object that runs pods, so that those read the copies of ConfigMaps and Secrets.
func (s *Set) UseCopies(object *unstructured.Unstructured, namespace string) {
	specPath := podspec.SpecPath(object.GroupVersionKind().GroupKind())
	for _, config := range s.Config {
		if specPath == nil || config.Original.Namespace != namespace {
			continue
		}
		for _, path := range namePaths[config.Original.Kind] {
			rename(object.Object, slices.Concat(specPath, strings.Split(path, ".")), config.Original.Name, config.Object.GetName())
		}
	}
}

func rename(value any, path []string, from, to string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			rename(item, path, from, to)
		}
	case map[string]any:
		if len(path) > 1 {
			rename(value[path[0]], path[1:], from, to)
		} else if value[path[0]] == from {
			value[path[0]] = to
		}
	}
}
