package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Image is a container's new image.
type Image struct {
	// Container names a container or an init container, or is "*" for all of both. If it is empty in every
	// Image of a call, they go to the containers (not the init containers) in order.
	Container string
	Image     string
}

// SetImage changes the images of a Deployment, StatefulSet, DaemonSet, CronJob or Pod, or of a custom resource
// with a pod template, and follows the change to its verdict.
func SetImage(ctx context.Context, cluster *kube.Cluster, id manifest.ID, images []Image, options Options) (*Result, error) {
	if err := checkImages(images); err != nil {
		return nil, err
	}
	return mutation{id: id, patch: byChanging(func(_ context.Context, object *unstructured.Unstructured) error {
		path := []string{"spec", "template", "spec"}
		switch kind := id.GroupKind(); {
		case kind == kinds.Pod:
			path = path[:1]
		case kind == kinds.CronJob:
			path = podspec.TemplatePath(kind, "spec")
		case !replacesPods(object):
			return fmt.Errorf("%w: the image of %s cannot be changed; name a Deployment, StatefulSet, DaemonSet, CronJob or Pod",
				kube.ErrInvalid, id.Short())
		}
		return assignImages(id, images, containersAt(object, path, "containers"), containersAt(object, path, "initContainers"))
	})}.run(ctx, cluster, options)
}

// replacesPods reports whether a change to the object's pod template reaches its pods. A ReplicaSet's does not.
func replacesPods(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	hasPodTemplate := len(containersAt(object, []string{"spec", "template", "spec"}, "containers")) > 0
	return kinds.RollsOut(kind) || health.IsCustom(kind) && hasPodTemplate
}

func checkImages(images []Image) error {
	if len(images) == 0 {
		return fmt.Errorf("%w: no image is given", kube.ErrInvalid)
	}
	for i, image := range images {
		switch {
		case image.Image == "" || strings.ContainsFunc(image.Image, unicode.IsSpace):
			return fmt.Errorf("%w: %q is not an image", kube.ErrInvalid, image.Image)
		case (image.Container == "") != (images[0].Container == ""):
			return fmt.Errorf("%w: give every image a container's name, or none", kube.ErrInvalid)
		case image.Container != "" && slices.ContainsFunc(images[:i], func(other Image) bool { return other.Container == image.Container }):
			return fmt.Errorf("%w: container %q is given two images", kube.ErrInvalid, image.Container)
		}
	}
	return nil
}

// containersAt returns the object's own maps, not copies.
func containersAt(object *unstructured.Unstructured, podSpec []string, field string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, append(slices.Clip(podSpec), field)...)
	items, _ := value.([]any)
	var containers []map[string]any
	for _, item := range items {
		if container, ok := item.(map[string]any); ok {
			containers = append(containers, container)
		}
	}
	return containers
}

func assignImages(id manifest.ID, images []Image, containers, initContainers []map[string]any) error {
	var names []string
	all := slices.Concat(containers, initContainers)
	for i, container := range all {
		names = append(names, fmt.Sprint(container["name"]))
		if i >= len(containers) {
			names[i] += " (init)"
		}
	}
	if images[0].Container == "" {
		if len(images) > len(containers) {
			return fmt.Errorf("%w: %d images are too many for %s, which has: %s",
				kube.ErrInvalid, len(images), id.Short(), strings.Join(names, ", "))
		}
		for i, image := range images {
			containers[i]["image"] = image.Image
		}
		return nil
	}
	if i := slices.IndexFunc(images, func(image Image) bool { return image.Container == "*" }); i >= 0 {
		for _, container := range all {
			container["image"] = images[i].Image
		}
	}
	for _, image := range images {
		if i := slices.IndexFunc(all, func(container map[string]any) bool { return container["name"] == image.Container }); i >= 0 {
			all[i]["image"] = image.Image
		} else if image.Container != "*" {
			return fmt.Errorf("%w: %s has no container %q; it has: %s", kube.ErrInvalid, id.Short(), image.Container, strings.Join(names, ", "))
		}
	}
	return nil
}
