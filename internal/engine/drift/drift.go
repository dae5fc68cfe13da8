package drift

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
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
	// ByEditor is set if that manager is kubectl or one of Landfall's edit commands.
	ByEditor bool
}

// Compare returns the fields in which an object has drifted. It takes a manifest as it is sent, and the live object
// in the same API version with its managedFields.
//
// A field that the manifest sets is compared by meaning, so 1000m equals 1. A field that it leaves unset counts only
// if managedFields show that an outsider wrote it, which is what tells an edit from a default.
func Compare(wanted, live map[string]any) []Field {
	object := &unstructured.Unstructured{Object: live}
	wanted, live = appliedPart(wanted), appliedPart(live)
	if live["aggregationRule"] != nil { // A controller writes the rules of an aggregated ClusterRole.
		delete(wanted, "rules")
	}
	var fields differences
	fields.compare(place{shape: shapeOf(object.GroupVersionKind()), writers: writersOf(object)}, wanted, live)
	owner := ownership.Of(object)
	return slices.DeleteFunc(fields, func(field Field) bool { return isToolMark(field, owner) || isRestart(field) })
}

// appliedPart returns a shallow copy of an object without its identity and the metadata that only the server sets.
func appliedPart(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	kept := map[string]any{}
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		kept[key] = metadata[key]
	}
	object = maps.Clone(object)
	object["metadata"] = kept
	delete(object, "apiVersion")
	delete(object, "kind")
	return object
}

// place is one position in both the manifest and the live object.
type place struct {
	path    string
	shape   shape
	writers writers
	// spared is set at and below a field whose additions are not drift.
	spared bool
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func joinPath(path, key string) string {
	switch {
	case !plainKey.MatchString(key):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

func (p place) field(key string) place {
	path := joinPath(p.path, key)
	return place{path, p.shape.field(key), p.writers.field(key), p.spared || sparedNames[path]}
}

func (p place) item(label string, live any) place {
	return place{p.path + "[" + label + "]", p.shape.item(), p.writers.item(live), p.spared}
}

// reportsAddition reports whether a live value here is a difference although the manifest has none.
func (p place) reportsAddition() bool { return !p.isSpared() && p.writers.hasOutsider() }

// isSpared reports whether every apply leaves an addition here alone.
func (p place) isSpared() bool {
	return p.spared && !slices.ContainsFunc(p.writers, func(w writer) bool { return w.takenOver })
}

type differences []Field

func (d *differences) add(at place, wanted, live any) {
	field := Field{Path: at.path, Wanted: wanted, Live: live}
	if w := at.writers.last(); w != nil && live != nil {
		field.By, field.At = w.Manager, w.time()
		field.ByAutoscaler, field.ByOutsider = ownership.IsAutoscaler(*w.ManagedFieldsEntry), w.outsider
		field.ByEditor = ownership.IsEdit(*w.ManagedFieldsEntry)
	}
	*d = append(*d, field)
}

func (d *differences) compare(at place, wanted, live any) {
	wantedMap, wantedIsMap := wanted.(map[string]any)
	liveMap, liveIsMap := live.(map[string]any)
	wantedList, wantedIsList := wanted.([]any)
	liveList, liveIsList := live.([]any)
	switch {
	case wanted == nil && at.isSpared():
	// A map that one side lacks is still compared key by key, because the keys are all that is shown of a Secret.
	case wantedIsMap && (liveIsMap || live == nil), liveIsMap && wanted == nil:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(wantedMap)), maps.Keys(liveMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(at.field(key), wantedMap[key], liveMap[key])
		}
	case wantedIsList && (liveIsList || live == nil), liveIsList && wanted == nil:
		d.compareLists(at, wantedList, liveList)
	case at.shape.isUnset(wanted):
		if !at.shape.isUnset(live) && at.reportsAddition() {
			d.add(at, wanted, live)
		}
	case live == nil && at.shape.unknown: // The server drops a field that the kind does not have.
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
	d.compareOrder(at, wantedKeys, liveKeys)
	for i, key := range wantedKeys {
		if j := slices.Index(liveKeys, key); j >= 0 {
			d.compare(at.item(key, live[j]), wanted[i], live[j])
		} else {
			d.add(at.item(key, nil), wanted[i], nil)
		}
	}
	for j, key := range liveKeys {
		if item := at.item(key, live[j]); !slices.Contains(wantedKeys, key) && item.reportsAddition() {
			d.add(item, nil, live[j])
		}
	}
}

// compareInOrder compares lists whose items have no keys, such as a container's args.
func (d *differences) compareInOrder(at place, wanted, live []any) {
	var found differences
	for i := range min(len(wanted), len(live)) {
		found.compare(at.item(strconv.Itoa(i), live[i]), wanted[i], live[i])
	}
	switch {
	case len(wanted) == len(live):
		*d = append(*d, found...)
	// Admission appends to lists, as it does to a pod's tolerations.
	case len(wanted) < len(live) && len(found) == 0 && !at.reportsAddition():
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
