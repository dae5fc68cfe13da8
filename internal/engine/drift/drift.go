// Package drift finds the fields in which a live object differs from its manifest.
//
// A field that the manifest sets is compared by meaning. One that it leaves unset counts only if managedFields
// show that someone else wrote it, which is what tells an edit from a default.
package drift

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// Field is one difference. Wanted or Live is nil if that side lacks the field.
type Field struct {
	Path         string
	Wanted, Live any
	// By is the manager of the live value, if it has one, and At the time of that manager's last write.
	By           string
	At           time.Time
	ByAutoscaler bool
	// ByOutsider is set unless that manager is the release's tool, the object's creator or the control plane.
	ByOutsider bool
}

// The server, Helm or kubectl write these, whatever the manifest says.
var ignored = []string{
	"apiVersion", "kind", "status", `metadata.labels["app.kubernetes.io/managed-by"]`,
	`metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]`,
	`spec.template.metadata.annotations["` + edit.RestartedAtAnnotation + `"]`,
}

// Compare takes a manifest as it is sent, and the live object in the same API version with its managedFields.
func Compare(wanted, live map[string]any) []Field {
	object := &unstructured.Unstructured{Object: live}
	wanted, live = withUserMetadata(wanted), withUserMetadata(live)
	if live["aggregationRule"] != nil { // a controller keeps the rules
		delete(wanted, "rules")
	}
	var fields differences
	fields.compare(place{shape: shapeOf(object.GroupVersionKind()), writers: writersOf(object)}, wanted, live)
	return fields
}

func withUserMetadata(object map[string]any) map[string]any {
	object = maps.Clone(object)
	metadata, _ := object["metadata"].(map[string]any)
	object["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	return object
}

// place is a position in both objects.
type place struct {
	path    string
	shape   shape
	writers writers
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func (p place) field(key string) place {
	path := p.path + "." + key
	if !plainKey.MatchString(key) {
		path = p.path + "[" + strconv.Quote(key) + "]"
	} else if p.path == "" {
		path = key
	}
	return place{path, p.shape.field(key), p.writers.field(key)}
}

func (p place) item(label string, live any) place {
	return place{p.path + "[" + label + "]", p.shape.item(), p.writers.item(live)}
}

type differences []Field

func (d *differences) add(at place, wanted, live any) {
	field := Field{Path: at.path, Wanted: wanted, Live: live}
	if w := at.writers.last(); w != nil && live != nil {
		field.By, field.At, field.ByAutoscaler, field.ByOutsider = w.Manager, w.time(), w.isAutoscaler(), w.outsider
	}
	*d = append(*d, field)
}

func (d *differences) compare(at place, wanted, live any) {
	wantedMap, wantedIsMap := wanted.(map[string]any)
	liveMap, liveIsMap := live.(map[string]any)
	wantedList, wantedIsList := wanted.([]any)
	liveList, liveIsList := live.([]any)
	switch {
	case slices.Contains(ignored, at.path):
	// Going into a map that one side lacks names its keys, which is all that is shown of a Secret.
	case wantedIsMap && (liveIsMap || live == nil), liveIsMap && wanted == nil:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(wantedMap)), maps.Keys(liveMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(at.field(key), wantedMap[key], liveMap[key])
		}
	case wantedIsList && (liveIsList || live == nil), liveIsList && wanted == nil:
		d.compareLists(at, wantedList, liveList)
	case at.shape.isUnset(wanted):
		if !at.shape.isUnset(live) && at.writers.hasOutsider() {
			d.add(at, wanted, live)
		}
	case live == nil && at.shape.unknown: // the server dropped it
	case !at.shape.equal(wanted, live):
		d.add(at, wanted, live)
	}
}

func (d *differences) compareLists(at place, wanted, live []any) {
	wantedKeys, wantedKeyed := at.shape.keys(wanted)
	liveKeys, liveKeyed := at.shape.keys(live)
	if !wantedKeyed || !liveKeyed {
		d.compareInOrder(at, wanted, live)
		return
	}
	d.compareOrder(at, wanted, wantedKeys, liveKeys)
	for i, key := range wantedKeys {
		if j := slices.Index(liveKeys, key); j >= 0 {
			d.compare(at.item(key, live[j]), wanted[i], live[j])
		} else {
			d.add(at.item(key, nil), wanted[i], nil)
		}
	}
	for j, key := range liveKeys {
		if item := at.item(key, live[j]); !slices.Contains(wantedKeys, key) && item.writers.hasOutsider() {
			d.add(item, nil, live[j])
		}
	}
}

func (d *differences) compareInOrder(at place, wanted, live []any) {
	var found differences
	for i := range min(len(wanted), len(live)) {
		found.compare(at.item(strconv.Itoa(i), live[i]), wanted[i], live[i])
	}
	switch {
	case len(wanted) == len(live):
		*d = append(*d, found...)
	// Admission appends to lists, as it does to a pod's tolerations.
	case len(wanted) < len(live) && len(found) == 0 && !at.writers.hasOutsider():
	default:
		d.add(at, listOrNil(wanted), listOrNil(live))
	}
}

func listOrNil(list []any) any {
	if len(list) == 0 {
		return nil
	}
	return list
}
