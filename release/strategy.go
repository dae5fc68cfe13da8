package release

import (
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/ownership"
)

// defaultsManager never reaches the cluster: its entry is merged into ours first.
const defaultsManager = ownership.PlainManager + "/defaults"

// managedFields is the live object's, with an entry for the defaults that stand in the file's way. The server fills in
// rollingUpdate for nobody, so no apply removes it, and then refuses it beside another strategy.
func (it *item) managedFields() []metav1.ManagedFieldsEntry {
	var strategy, fields string
	switch {
	case it.is(deploymentKind) && it.get("spec.strategy.type").Str == "Recreate":
		strategy, fields = "strategy", `"f:maxSurge":{},"f:maxUnavailable":{}`
	case it.is(statefulSetKind) && it.get("spec.updateStrategy.type").Str == "OnDelete":
		strategy, fields = "updateStrategy", `"f:maxUnavailable":{},"f:partition":{}`
	}
	if strategy == "" || !gjson.GetBytes(it.live.raw, "spec."+strategy+".rollingUpdate").Exists() {
		return it.live.ManagedFields
	}
	return append(slices.Clone(it.live.ManagedFields), metav1.ManagedFieldsEntry{
		Manager: defaultsManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: it.entry.APIVersion, FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:` + strategy + `":{"f:rollingUpdate":{".":{},` + fields + `}}}}`),
	})
}
