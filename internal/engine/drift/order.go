package drift

import (
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
)

// compareOrder reports a keyed list whose items have changed places. A server-side apply puts the manifest's items
// back in the manifest's order, and leaves the items that others added where they are, so only the items that are in
// both lists count. Kubernetes does not record who moved them.
func (d *differences) compareOrder(at place, wantedKeys, liveKeys []string) {
	// Helm's strategic merge knows a port by its number alone. It moves 53/TCP and 53/UDP together, whatever the chart says.
	byLandfall := slices.ContainsFunc(at.writers, func(w writer) bool { return ownership.IsLandfall(*w.ManagedFieldsEntry) })
	if !byLandfall && repeatsAPort(wantedKeys) {
		return
	}
	inManifest, inCluster := sharedNames(wantedKeys, liveKeys), sharedNames(liveKeys, wantedKeys)
	if !slices.Equal(inManifest, inCluster) {
		*d = append(*d, Field{Path: at.path, Wanted: inManifest, Live: inCluster})
	}
}

// repeatsAPort reports whether two keys differ only in their protocol, as "port=53" and "port=53/UDP" do.
func repeatsAPort(keys []string) bool {
	seen := map[string]bool{}
	for _, key := range keys {
		port := strings.TrimSuffix(strings.TrimSuffix(key, "/UDP"), "/SCTP")
		if seen[port] {
			return true
		}
		seen[port] = true
	}
	return false
}

// sharedNames returns, in their order, the keys that are also among the others. It shortens "name=app" to "app".
func sharedNames(keys, others []string) (names []any) {
	for _, key := range keys {
		if slices.Contains(others, key) {
			names = append(names, strings.TrimPrefix(key, "name="))
		}
	}
	return names
}
