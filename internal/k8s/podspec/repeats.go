package podspec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// keyedList is a list whose items may repeat a key in Kubernetes, but not in a server-side apply.
type keyedList struct {
	parent map[string]any
	field  string
	// place names the list for a person, as in `container "app": env`.
	place string
}

// listKeys names the field that identifies an item of each list.
var listKeys = map[string]string{
	"env":              "name",
	"ports":            "containerPort",
	"imagePullSecrets": "name",
	"hostAliases":      "ip",
	"secrets":          "name",
}

func keyedLists(kind schema.GroupKind, object map[string]any) []keyedList {
	if kind == kinds.ServiceAccount {
		return []keyedList{{object, "secrets", "secrets"}}
	}
	path := SpecPath(kind)
	if path == nil {
		return nil
	}
	found, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	spec, _ := found.(map[string]any)
	lists := []keyedList{{spec, "imagePullSecrets", "imagePullSecrets"}, {spec, "hostAliases", "hostAliases"}}
	for _, field := range []string{"initContainers", "containers"} {
		containers, _ := spec[field].([]any)
		for _, entry := range containers {
			container, _ := entry.(map[string]any)
			for _, list := range []string{"env", "ports"} {
				lists = append(lists, keyedList{container, list, fmt.Sprintf("container %q: %s", container["name"], list)})
			}
		}
	}
	return lists
}

func (l keyedList) items() []any {
	items, _ := l.parent[l.field].([]any)
	return items
}

// keyOf is empty for an item that is not well formed, which is the server's to refuse.
func (l keyedList) keyOf(item any) string {
	fields, _ := item.(map[string]any)
	if fields[listKeys[l.field]] == nil {
		return ""
	}
	key := fmt.Sprint(fields[listKeys[l.field]])
	if protocol, _ := fields["protocol"].(string); protocol != "" && protocol != "TCP" {
		key += "/" + protocol
	}
	return key
}

// repeats maps the index of each item whose key comes again to the index of its next use.
func (l keyedList) repeats() map[int]int {
	next, later := map[int]int{}, map[string]int{}
	for i, item := range slices.Backward(l.items()) {
		key := l.keyOf(item)
		if j, repeated := later[key]; repeated && key != "" {
			next[i] = j
		}
		later[key] = i
	}
	return next
}

// matters reports whether a pod would run differently without item i, whose key comes again at j. In env the last value
// of a variable wins, so the earlier one matters only if a variable in between expands it, or if the later one's source
// is optional and so may be missing. In the other lists an item matters unless the two are equal.
func (l keyedList) matters(i, j int) bool {
	items := l.items()
	if l.field != "env" {
		return !reflect.DeepEqual(items[i], items[j])
	}
	later, _ := items[j].(map[string]any)
	for _, source := range []string{"configMapKeyRef", "secretKeyRef", "fileKeyRef"} {
		if optional, _, _ := unstructured.NestedBool(later, "valueFrom", source, "optional"); optional {
			return true
		}
	}
	return slices.ContainsFunc(items[i+1:j+1], func(item any) bool {
		fields, _ := item.(map[string]any)
		value, _ := fields["value"].(string)
		return strings.Contains(value, "$("+l.keyOf(items[i])+")")
	})
}

func (l keyedList) drop(dropped func(i, j int) bool) {
	repeats := l.repeats()
	if len(repeats) == 0 {
		return
	}
	var kept []any
	for i, item := range l.items() {
		if j, repeated := repeats[i]; !repeated || !dropped(i, j) {
			kept = append(kept, item)
		}
	}
	l.parent[l.field] = kept
}

// Repeats describes each key that a list of the object has more than once, such as an env name or a container port.
func Repeats(kind schema.GroupKind, object map[string]any) []string {
	var found []string
	for _, list := range keyedLists(kind, object) {
		repeats := list.repeats()
		for i, item := range list.items() {
			if _, repeated := repeats[i]; repeated {
				found = append(found, fmt.Sprintf("%s has %s more than once", list.place, list.keyOf(item)))
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// DropIdleRepeats removes the repeated items that make no difference to a pod.
func DropIdleRepeats(kind schema.GroupKind, object map[string]any) {
	for _, list := range keyedLists(kind, object) {
		list.drop(func(i, j int) bool { return !list.matters(i, j) })
	}
}

// DropRepeats leaves only the last item with each key.
func DropRepeats(kind schema.GroupKind, object map[string]any) {
	for _, list := range keyedLists(kind, object) {
		list.drop(func(int, int) bool { return true })
	}
}

// RestoreRepeats undoes [DropRepeats] in the result of an apply. Each list that has repeats in the file becomes the
// file's, followed by the items that others added.
func RestoreRepeats(kind schema.GroupKind, applied, file map[string]any) {
	targets := keyedLists(kind, applied)
	for _, list := range keyedLists(kind, file) {
		at := slices.IndexFunc(targets, func(target keyedList) bool { return target.place == list.place })
		if at < 0 || len(list.repeats()) == 0 {
			continue
		}
		items := slices.Clone(list.items())
		for _, item := range targets[at].items() {
			if !slices.ContainsFunc(list.items(), func(own any) bool { return list.keyOf(own) == list.keyOf(item) }) {
				items = append(items, item)
			}
		}
		targets[at].parent[list.field] = items
	}
}
