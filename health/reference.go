package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// The kubelet and the admission plugins name a missing object only in the text of their messages.
var (
	missingObject    = regexp.MustCompile(`(secret|configmap|serviceaccount|storageclass)(?:\.storage\.k8s\.io)? "([^"]+)" not found`)
	missingEnvKey    = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) [^/]+/(\S+)`)
	missingVolumeKey = regexp.MustCompile(`volume "([^"]+)".*references non-existent (?:config|secret) key: ([-.\w]+)`)
)

// referenceKinds are keyed by the words that those messages use.
var referenceKinds = map[string]schema.GroupKind{
	"secret":         kinds.Secret,
	"configmap":      kinds.ConfigMap,
	"serviceaccount": kinds.ServiceAccount,
	"storageclass":   kinds.StorageClass,
}

// needNamed sets Needs to the missing object that the explanation names, and reports whether it names one.
func (f *Finding) needNamed(namespace string) bool {
	if match := missingObject.FindStringSubmatch(f.explanation); match != nil {
		f.need(match[1], namespace, match[2], "")
	} else if match := missingEnvKey.FindStringSubmatch(f.explanation); match != nil {
		f.need(strings.ToLower(match[2]), namespace, match[3], match[1])
	}
	return f.Needs != manifest.ID{}
}

// needVolumeSource is needNamed for a failed mount. If a key is missing, the message names only the volume,
// so the Secret or ConfigMap is looked up in the pod's spec.
func (f *Finding) needVolumeSource(pod *corev1.Pod) bool {
	match := missingVolumeKey.FindStringSubmatch(f.explanation)
	if match == nil {
		return f.needNamed(pod.Namespace)
	}
	consider := func(kind, name string, items []corev1.KeyToPath) {
		if slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return item.Key == match[2] }) {
			f.need(kind, pod.Namespace, name, match[2])
		}
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.Name != match[1]:
		case volume.Secret != nil:
			consider("secret", volume.Secret.SecretName, volume.Secret.Items)
		case volume.ConfigMap != nil:
			consider("configmap", volume.ConfigMap.Name, volume.ConfigMap.Items)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.Secret != nil {
					consider("secret", source.Secret.Name, source.Secret.Items)
				} else if source.ConfigMap != nil {
					consider("configmap", source.ConfigMap.Name, source.ConfigMap.Items)
				}
			}
		}
	}
	return f.Needs != manifest.ID{}
}

func (f *Finding) need(kind, namespace, name, key string) {
	f.Needs = manifest.ID{Group: referenceKinds[kind].Group, Kind: referenceKinds[kind].Kind, Name: name}
	f.NeedsKey = key
	f.Dependent = true
	where := ""
	if f.Needs.Group == "" {
		f.Needs.Namespace = namespace
		where = " in namespace " + namespace
	}
	f.Hint = fmt.Sprintf("Create %s%s, or correct the name.", f.Needs.Short(), where)
	if key != "" {
		f.Hint = fmt.Sprintf("Add the key %q to %s%s, or correct the key.", key, f.Needs.Short(), where)
	}
}
