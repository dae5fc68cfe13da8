package drift

import (
	"slices"
	"strings"
)

// compareOrder reports a keyed list whose items have moved, if that changes how a pod runs: init containers run in
// turn, and a variable expands only those before it. Kubernetes does not record who moved them.
func (d *differences) compareOrder(at place, wanted []any, wantedKeys, liveKeys []string) {
	isEnv := strings.HasSuffix(at.path, ".env")
	if !isEnv && !strings.HasSuffix(at.path, ".initContainers") {
		return
	}
	inFile, inCluster := sharedNames(wantedKeys, liveKeys), sharedNames(liveKeys, wantedKeys)
	if !slices.Equal(inFile, inCluster) && (!isEnv || changesExpansion(wanted, inFile, inCluster)) {
		*d = append(*d, Field{Path: at.path, Wanted: inFile, Live: inCluster})
	}
}

func sharedNames(keys, others []string) (names []any) {
	for _, key := range keys {
		if slices.Contains(others, key) {
			names = append(names, strings.TrimPrefix(key, "name="))
		}
	}
	return names
}

// changesExpansion reports whether a variable has changed places with one that it refers to.
func changesExpansion(env, inFile, inCluster []any) bool {
	for _, item := range env {
		variable, _ := item.(map[string]any)
		name, _ := variable["name"].(string)
		value, _ := variable["value"].(string)
		for _, other := range inFile {
			precedes := func(order []any) bool { return slices.Index(order, other) < slices.Index(order, any(name)) }
			if slices.Contains(inFile, any(name)) && strings.Contains(value, "$("+other.(string)+")") && precedes(inFile) != precedes(inCluster) {
				return true
			}
		}
	}
	return false
}
