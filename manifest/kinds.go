package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// knownMinor is the Kubernetes 1.x release that client-go's types describe.
const knownMinor = 37

// droppedVersions holds the minor release that removed a version, where client-go's types do not tell.
var droppedVersions = map[string]int{
	"apiextensions.k8s.io/v1beta1":          22,
	"apiregistration.k8s.io/v1beta1":        22,
	"autoscaling/v2beta1":                   25,
	"autoscaling/v2beta2":                   26,
	"batch/v2alpha1":                        21,
	"discovery.k8s.io/v1alpha1":             21,
	"flowcontrol.apiserver.k8s.io/v1alpha1": 21,
}

// opaqueObject stands in for the built-in kinds whose types are outside client-go.
type opaqueObject struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            map[string]any    `json:"spec"`
}

// catalog is what is known of the built-in kinds.
type catalog struct {
	types   map[schema.GroupVersionKind]reflect.Type
	removed map[schema.GroupVersionKind]int // the minor release
	groups  map[string]bool
	served  []schema.GroupVersionKind // the most stable and newest versions first
}

var builtIn = sync.OnceValue(func() *catalog {
	c := &catalog{
		types: map[schema.GroupVersionKind]reflect.Type{
			kinds.CustomResourceDefinition.WithVersion("v1"): reflect.TypeFor[opaqueObject](),
			kinds.APIService.WithVersion("v1"):               reflect.TypeFor[opaqueObject](),
		},
		removed: map[schema.GroupVersionKind]int{},
		groups:  map[string]bool{},
	}
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		// The program may have added its own types to the scheme.
		if !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
			continue
		}
		sample := reflect.New(goType).Interface()
		if _, ok := sample.(metav1.Object); ok {
			c.types[gvk] = goType
		}
		if lifecycle, ok := sample.(interface{ APILifecycleRemoved() (int, int) }); ok {
			if _, minor := lifecycle.APILifecycleRemoved(); minor <= knownMinor {
				c.removed[gvk] = minor
			}
		}
	}
	for gvk := range c.types {
		c.groups[gvk.Group] = true
		if c.removed[gvk] == 0 {
			c.served = append(c.served, gvk)
		}
	}
	slices.SortFunc(c.served, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.String(), b.String()))
	})
	return c
})

// home returns the API version to use for a kind, in the given group if it is served there, or "".
func (c *catalog) home(kind, group string) string {
	home := ""
	for _, gvk := range c.served {
		if gvk.Kind == kind && gvk.Group == group {
			return gvk.GroupVersion().String()
		}
		if gvk.Kind == kind && home == "" {
			home = gvk.GroupVersion().String()
		}
	}
	return home
}

// checkKind reports a kind or version that no current cluster has, and returns the kind's Go type if there is one.
func (v *validator) checkKind(defined map[schema.GroupKind]bool) reflect.Type {
	c, gvk := builtIn(), v.object.GroupVersionKind()
	goType, removedIn := c.types[gvk], c.removed[gvk]
	if goType != nil && removedIn == 0 || defined[gvk.GroupKind()] {
		return goType
	}
	apiVersion, home := v.object.GetAPIVersion(), c.home(gvk.Kind, gvk.Group)
	if home != "" && removedIn == 0 {
		removedIn = droppedVersions[apiVersion]
	}
	fail := func(field string, reason Reason, format string, args ...any) {
		v.report(path{keyStep(field)}, reason, fmt.Sprintf(format, args...))
	}
	switch {
	case gvk.Kind == "PodSecurityPolicy" && c.groups[gvk.Group]:
		fail("kind", ReasonRemovedVersion, "PodSecurityPolicy was removed in Kubernetes 1.25; use Pod Security Admission")
	case removedIn > 0 && home != "":
		fail("apiVersion", ReasonRemovedVersion, "%s was removed in Kubernetes 1.%d; use %s", apiVersion, removedIn, home)
	case removedIn > 0:
		fail("apiVersion", ReasonRemovedVersion, "%s was removed in Kubernetes 1.%d, with no successor", apiVersion, removedIn)
	case !c.groups[gvk.Group] && strings.Contains(gvk.Group, ".") && !isMisspeltGroup(gvk.Group, home):
		for known := range defined {
			if known.Group == gvk.Group && strings.EqualFold(known.Kind, gvk.Kind) {
				fail("kind", ReasonUnknownKind, "%q is not known; did you mean %q?", gvk.Kind, known.Kind)
			}
		}
	case home != "":
		fail("apiVersion", ReasonUnknownKind, "%q has no kind %s; use %s", apiVersion, gvk.Kind, home)
	default:
		fail("kind", ReasonUnknownKind, "%q is not known in %q%s", gvk.Kind, apiVersion, c.kindHint(gvk))
	}
	return goType
}

// isMisspeltGroup is strict, because a custom group may differ little from a built-in one and reuse its kinds.
func isMisspeltGroup(group, home string) bool {
	homeGroup, _, ok := strings.Cut(home, "/")
	return ok && spelling.Slip(group, []string{homeGroup}) != ""
}

func (c *catalog) kindHint(gvk schema.GroupVersionKind) string {
	var sameGroup, others []string
	for _, known := range c.served {
		if known.Group == gvk.Group {
			sameGroup = append(sameGroup, known.Kind)
		} else {
			others = append(others, known.Kind)
		}
	}
	kind := spelling.Closest(gvk.Kind, append(sameGroup, others...))
	if kind == "" {
		return ""
	}
	if home := c.home(kind, gvk.Group); home != gvk.GroupVersion().String() {
		return fmt.Sprintf("; did you mean %q in %s?", kind, home)
	}
	return fmt.Sprintf("; did you mean %q?", kind)
}

// definedKinds returns the kinds that the objects' own CustomResourceDefinitions add.
func definedKinds(objects []Object) map[schema.GroupKind]bool {
	defined := map[schema.GroupKind]bool{}
	for _, o := range objects {
		if o.Unstructured != nil && o.GetKind() == kinds.CustomResourceDefinition.Kind {
			group, _ := mapAt(o.Object, "spec")["group"].(string)
			kind, _ := mapAt(o.Object, "spec", "names")["kind"].(string)
			defined[schema.GroupKind{Group: group, Kind: kind}] = true
		}
	}
	return defined
}
