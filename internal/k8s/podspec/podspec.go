// Package podspec finds a workload's pod template and what a pod's spec refers to, and says what state a pod is in.
package podspec

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// Use is how a pod uses an object.
type Use string

// The uses of an object.
const (
	Volume   Use = "volume"
	Env      Use = "env"
	Pull     Use = "pull"
	Identity Use = "identity"
)

// Reference is a pod's use of a ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount in its own namespace.
type Reference struct {
	Kind, Name string
	// Key is set if one key alone is read.
	Key      string
	Use      Use
	Optional bool
	// SubPath is set for a volume that a container mounts by subPath, whose files are never refreshed.
	SubPath bool
}

// References lists a pod's references in the order of the spec, with repeats.
func References(spec *corev1.PodSpec) []Reference {
	var found references
	if spec.ServiceAccountName != "" {
		found.add(kinds.ServiceAccount, spec.ServiceAccountName, "", Identity, nil)
	}
	for _, secret := range spec.ImagePullSecrets {
		found.add(kinds.Secret, secret.Name, "", Pull, nil)
	}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	for _, container := range spec.EphemeralContainers {
		containers = append(containers, corev1.Container(container.EphemeralContainerCommon))
	}
	for i, volume := range spec.Volumes {
		first := len(found)
		found.addVolume(&spec.Volumes[i].VolumeSource)
		for j := first; j < len(found); j++ {
			found[j].SubPath = hasSubPath(containers, volume.Name)
		}
	}
	for i := range containers {
		found.addEnv(&containers[i])
	}
	return found
}

func hasSubPath(containers []corev1.Container, volume string) bool {
	return slices.ContainsFunc(containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool {
			return mount.Name == volume && mount.SubPath+mount.SubPathExpr != ""
		})
	})
}

type references []Reference

func (r *references) add(kind schema.GroupKind, name, key string, use Use, optional *bool) {
	if name != "" {
		*r = append(*r, Reference{Kind: kind.Kind, Name: name, Key: key, Use: use, Optional: optional != nil && *optional})
	}
}

func (r *references) addVolume(volume *corev1.VolumeSource) {
	switch {
	case volume.ConfigMap != nil:
		r.add(kinds.ConfigMap, volume.ConfigMap.Name, "", Volume, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		r.add(kinds.Secret, volume.Secret.SecretName, "", Volume, volume.Secret.Optional)
	case volume.PersistentVolumeClaim != nil:
		r.add(kinds.PersistentVolumeClaim, volume.PersistentVolumeClaim.ClaimName, "", Volume, nil)
	case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
		r.add(kinds.Secret, volume.CSI.NodePublishSecretRef.Name, "", Volume, nil)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				r.add(kinds.ConfigMap, source.ConfigMap.Name, "", Volume, source.ConfigMap.Optional)
			}
			if source.Secret != nil {
				r.add(kinds.Secret, source.Secret.Name, "", Volume, source.Secret.Optional)
			}
		}
	}
}

func (r *references) addEnv(container *corev1.Container) {
	for _, source := range container.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			r.add(kinds.ConfigMap, ref.Name, "", Env, ref.Optional)
		}
		if ref := source.SecretRef; ref != nil {
			r.add(kinds.Secret, ref.Name, "", Env, ref.Optional)
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			r.add(kinds.ConfigMap, ref.Name, ref.Key, Env, ref.Optional)
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			r.add(kinds.Secret, ref.Name, ref.Key, Env, ref.Optional)
		}
	}
}

// Ordinal is the number at the end of the name of a StatefulSet's pod.
func Ordinal(pod *corev1.Pod) int {
	number, _ := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	return number
}

// IsBelowPartition reports whether a StatefulSet's rolling update leaves a pod on the old template.
// The partition counts from the set's first ordinal.
func IsBelowPartition(pod *corev1.Pod, firstOrdinal, partition int) bool {
	return Ordinal(pod)-firstOrdinal < partition
}
