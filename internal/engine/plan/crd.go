package plan

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// keepNewerCRD stops a rollback from putting an older schema back. The server drops from every resource the fields that
// its schema lacks, also from other people's resources, and the next write makes that permanent.
func (p *planner) keepNewerCRD(w *Write) error {
	goesBack := p.isRollback() || w.Restores != nil
	if !w.Is(kinds.CustomResourceDefinition) || !goesBack || w.Live.IsGone() {
		return nil
	}
	if coversVersions(w.Get("spec.versions"), w.Live.Get("spec.versions")) {
		return nil
	}
	p.warnf(w.ID, "left at its newer schema, since the earlier one could drop fields of existing resources; to go back, apply the earlier CRD")
	if w.Restores != nil {
		// An adopted CRD is still written, with its live schema, so that it can be handed back to its earlier managers.
		live, err := Decode(w.Live.Raw)
		if err != nil {
			return err
		}
		w.Manifest, err = Edited(w.Manifest, func(crd *unstructured.Unstructured) error {
			crd.Object["spec"] = live.Object["spec"]
			return nil
		})
		return err
	}
	if last := p.History.Entry(w.ID); last != nil && last.Manifest != nil && last.UID == w.Live.UID {
		w.Manifest, w.Fields = last.Manifest, last.Fields
	}
	w.Takeover = Takeover{}
	w.skip()
	return nil
}

// coversVersions reports whether wanted has every version that live has, and all that each of them says.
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
	// Where the live schema keeps unknown fields, a schema that describes more of them turns pruning back on inside those.
	describesMore := func(name string) bool { return fields[name].Exists() && !covers(live.Get(name), fields[name]) }
	keepsUnknown := live.Get("x-kubernetes-preserve-unknown-fields").Bool()
	if keepsUnknown && slices.ContainsFunc([]string{"properties", "items", "additionalProperties"}, describesMore) {
		return false
	}
	for name, value := range live.Map() {
		if !covers(fields[name], value) {
			return false
		}
	}
	return true
}

// withoutSharedCRDs leaves out what a chart's crds/ folder has and another release owns. Several releases of one chart
// need the same CRDs, and Helm lets them all install.
func (p *planner) withoutSharedCRDs(objects []Object) []Object {
	isShared := func(object Object) bool {
		live := p.Live.Objects[object.ID]
		// The option that moves a release from Helm says nothing of other releases.
		if object.Keep != record.ChartCRD || live.IsGone() || p.Options.Adopt && !p.Origin.FromHelm {
			return false
		}
		owner := ownership.Of(live)
		if owner == p.Owner || owner == p.Owner.AsHelm() || owner == (ownership.Owner{}) {
			return false
		}
		p.warnf(object.ID, "left as it is, since it belongs to %s", owner)
		return true
	}
	return filter.Keep(objects, func(object Object) bool { return !isShared(object) })
}
