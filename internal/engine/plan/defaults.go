package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// staleStrategy returns, as managed fields, a defaulted rollingUpdate that the server would refuse beside the file's strategy.
func (w *Write) staleStrategy() string {
	var strategy, fields string
	switch {
	case w.Is(kinds.Deployment) && w.Get("spec.strategy.type").Str == "Recreate":
		strategy, fields = "strategy", `"f:maxSurge":{},"f:maxUnavailable":{}`
	case w.Is(kinds.StatefulSet) && w.Get("spec.updateStrategy.type").Str == "OnDelete":
		strategy, fields = "updateStrategy", `"f:maxUnavailable":{},"f:partition":{}`
	}
	path := "spec." + strategy + ".rollingUpdate"
	if strategy == "" || !w.Live.Get(path).Exists() {
		return ""
	}
	return nested(path, `{".":{},`+fields+`}`)
}

// staleAccount returns, as managed fields, the default that would bring back a ServiceAccount that the file has dropped.
// The server fills each of serviceAccountName and its deprecated twin, serviceAccount, from the other.
func (w *Write) staleAccount() string {
	pod := strings.Join(podspec.TemplatePath(w.ID.GroupKind(), "spec"), ".")
	name, twin := pod+".serviceAccountName", pod+".serviceAccount"
	if pod == "" || w.Get(name).Str != "" || w.Live.Get(name).Str == w.Get(twin).Str {
		return ""
	}
	switch {
	case w.wasApplied(twin):
		return nested(name, "{}")
	case w.wasApplied(name):
		return nested(twin, "{}")
	}
	return ""
}

// wasApplied reports whether a field comes from an earlier file, of Landfall's or Helm's.
func (w *Write) wasApplied(path string) bool {
	field := ownership.Path(strings.Split(path, ".")...)
	return slices.ContainsFunc(w.Live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return (ownership.IsLandfall(entry) || entry.Manager == "helm") && ownership.Fields(entry).Has(field)
	})
}

// nested returns managed fields that have the given ones at a dotted path.
func nested(path, fields string) string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		fields = `{"f:` + name + `":` + fields + `}`
	}
	return fields
}
