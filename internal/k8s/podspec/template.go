package podspec

import (
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// TemplatePath is where a built-in kind keeps its pod template, followed by the given fields. It is nil for other kinds.
func TemplatePath(kind schema.GroupKind, fields ...string) []string {
	switch kind {
	case kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.ReplicaSet, kinds.Job, kinds.ReplicationController:
		return append([]string{"spec", "template"}, fields...)
	case kinds.CronJob:
		return append([]string{"spec", "jobTemplate", "spec", "template"}, fields...)
	}
	return nil
}

// SpecPath is where a built-in kind keeps the spec of its pods. It is nil for other kinds.
func SpecPath(kind schema.GroupKind) []string {
	switch kind {
	case kinds.Pod:
		return []string{"spec"}
	case kinds.PodTemplate:
		return []string{"template", "spec"}
	}
	return TemplatePath(kind, "spec")
}

// Images lists the images of a pod's spec, given as JSON, each once.
func Images(spec string) []string {
	var images []string
	for _, image := range gjson.Get(spec, "[containers.#.image,initContainers.#.image]|@flatten").Array() {
		if !slices.Contains(images, image.Str) {
			images = append(images, image.Str)
		}
	}
	return images
}
