package drift

import (
	"slices"
	"strings"
)

// compareOrder reports a keyed list whose items have changed places. A server-side apply puts the manifest's items
// back in the manifest's order, and leaves the items that others added where they are, so only the items that are in
// both lists count. Kubernetes does not record who moved them.
func (d *differences) compareOrder(at place, wantedKeys, liveKeys []string) {
	inManifest, inCluster := sharedNames(wantedKeys, liveKeys), sharedNames(liveKeys, wantedKeys)
	if !slices.Equal(inManifest, inCluster) {
		*d = append(*d, Field{Path: at.path, Wanted: inManifest, Live: inCluster})
	}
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
