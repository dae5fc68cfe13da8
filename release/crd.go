package release

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/rollout"
)

// keepNewerCRD stops a rollback from putting an older schema back. The server drops from every resource the fields that
// its schema lacks, those of other people's resources too, and the next write makes that permanent.
func (r *run) keepNewerCRD(it *item) (err error) {
	if !it.is(crdKind) || r.undo == nil && it.restores == nil || it.live == nil || it.live.DeletionTimestamp != nil ||
		coversVersions(it.get("spec.versions"), gjson.GetBytes(it.live.raw, "spec.versions")) {
		return nil
	}
	r.warn(it.id, "left at its newer schema, since the earlier one could drop fields of existing resources; to go back, apply the earlier CRD")
	if it.restores != nil {
		// It still has to be handed back to its earlier managers.
		live, err := decode(it.live.raw)
		if err != nil {
			return err
		}
		it.entry.Manifest, err = edited(it.entry.Manifest, func(u *unstructured.Unstructured) error {
			u.Object["spec"] = live.Object["spec"]
			return nil
		})
		return err
	}
	if last := r.ledger.entry(it.id); last != nil && last.Manifest != nil && last.UID == it.live.UID {
		it.entry.Manifest, it.entry.Fields = last.Manifest, last.Fields
	}
	it.step, it.action, it.takeover = settled, rollout.Unchanged, nil
	return nil
}

// coversVersions reports whether wanted has every version that live has, and all that each says.
func coversVersions(wanted, live gjson.Result) bool {
	versions := wanted.Array()
	for _, version := range live.Array() {
		i := slices.IndexFunc(versions, func(other gjson.Result) bool { return other.Get("name").Str == version.Get("name").Str })
		if i < 0 || !covers(versions[i], version) {
			return false
		}
	}
	return true
}

func covers(wanted, live gjson.Result) bool {
	if !wanted.IsObject() || !live.IsObject() {
		// The server stores a false that a file may leave out, as in "storage: false".
		return reflect.DeepEqual(wanted.Value(), live.Value()) || !wanted.Exists() && live.Type == gjson.False
	}
	fields := wanted.Map()
	// Where the live schema keeps unknown fields, to describe more of them turns pruning back on below.
	if live.Get("x-kubernetes-preserve-unknown-fields").Bool() && slices.ContainsFunc([]string{"properties", "items", "additionalProperties"}, func(name string) bool {
		return fields[name].Exists() && !covers(live.Get(name), fields[name])
	}) {
		return false
	}
	for name, value := range live.Map() {
		if !covers(fields[name], value) {
			return false
		}
	}
	return true
}
