package release

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// removalManager stands for the fields that an apply is to remove although they are not ours. It never reaches the
// cluster: its entry is merged into ours first.
const removalManager = ownership.PlainManager + "/removal"

func isRemoval(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == removalManager }

// managedFields is the live object's, with entries for what must be removed: the seized fields of other managers,
// and the defaults that stand in the file's way. The server fills those in for nobody, so no apply removes them.
func (it *item) managedFields() []metav1.ManagedFieldsEntry {
	entries := it.liveManagers()
	removal := metav1.ManagedFieldsEntry{Manager: removalManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: it.entry.APIVersion, FieldsType: "FieldsV1"}
	if it.seized != nil {
		for i, entry := range entries {
			if entry.Subresource == "" && !ownership.Fields(entry).Intersection(it.seized).Empty() {
				entries[i] = ownership.WithFields(entry, ownership.Fields(entry).Difference(it.seized))
			}
		}
		entries = append(entries, ownership.WithFields(removal, it.seized))
	}
	for _, fields := range []string{it.staleStrategy(), it.staleAccount()} {
		if fields != "" {
			removal.FieldsV1 = metav1.NewFieldsV1(fields)
			entries = append(entries, removal)
		}
	}
	return entries
}

// liveManagers returns a copy of the live object's managedFields.
func (it *item) liveManagers() []metav1.ManagedFieldsEntry {
	if it.is(secretKind) {
		return ownership.WithStringData(it.live.ManagedFields)
	}
	return slices.Clone(it.live.ManagedFields)
}

// staleStrategy is a rollingUpdate that the server would refuse beside the file's strategy.
func (it *item) staleStrategy() string {
	var strategy, fields string
	switch {
	case it.is(deploymentKind) && it.get("spec.strategy.type").Str == "Recreate":
		strategy, fields = "strategy", `"f:maxSurge":{},"f:maxUnavailable":{}`
	case it.is(statefulSetKind) && it.get("spec.updateStrategy.type").Str == "OnDelete":
		strategy, fields = "updateStrategy", `"f:maxUnavailable":{},"f:partition":{}`
	}
	if strategy == "" || !gjson.GetBytes(it.live.raw, "spec."+strategy+".rollingUpdate").Exists() {
		return ""
	}
	return nested("spec."+strategy+".rollingUpdate", `{".":{},`+fields+`}`)
}

// staleAccount is the copy that would bring back a ServiceAccount that the file has dropped: the server fills each of
// serviceAccountName and its deprecated twin, serviceAccount, from the other.
func (it *item) staleAccount() string {
	pod := strings.Join(podspec.TemplatePath(it.id.GroupKind(), "spec"), ".")
	name, twin := pod+".serviceAccountName", pod+".serviceAccount"
	if pod == "" || it.get(name).Str != "" || gjson.GetBytes(it.live.raw, name).Str == it.get(twin).Str {
		return ""
	}
	switch {
	case it.wasApplied(twin):
		return nested(name, "{}")
	case it.wasApplied(name):
		return nested(twin, "{}")
	}
	return ""
}

// wasApplied reports whether a field comes from an earlier file, of Landfall's or Helm's.
func (it *item) wasApplied(path string) bool {
	return slices.ContainsFunc(it.live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return (ownership.IsLandfall(entry) || entry.Manager == "helm") && ownership.Fields(entry).Has(ownership.Path(strings.Split(path, ".")...))
	})
}

// nested returns managed fields that have the given ones at a dotted path.
func nested(path, fields string) string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		fields = `{"f:` + name + `":` + fields + `}`
	}
	return fields
}
