package manifest

import (
	"maps"

	"go.yaml.in/yaml/v3"
)

// keyIndex finds the keys of a syntax tree's maps. It reads each map once, so that the time to place an error does
// not grow with the size of the map that it is in.
type keyIndex map[*yaml.Node]*mapEntries

type mapEntries struct {
	byName map[string]mapEntry
	// longest is the length of the longest name.
	longest int
}

type mapEntry struct{ key, value *yaml.Node }

// find returns the entry that gives a map's key its value: the last one, through merges too.
func (x keyIndex) find(node *yaml.Node, name string) (key, value *yaml.Node) {
	entries := x.entries(node)
	if len(name) > entries.longest {
		return nil, nil
	}
	entry := entries.byName[name]
	return entry.key, entry.value
}

func (x keyIndex) entries(node *yaml.Node) *mapEntries {
	node = followAlias(node)
	if known := x[node]; known != nil {
		return known
	}
	entries := &mapEntries{byName: map[string]mapEntry{}}
	x[node] = entries
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if isMerge(key) {
			sources := mergeSources(value)
			for j := len(sources) - 1; j >= 0; j-- { // the first source wins
				merged := x.entries(sources[j])
				maps.Copy(entries.byName, merged.byName)
				entries.longest = max(entries.longest, merged.longest)
			}
		} else if name, err := keyText(key); err == nil {
			entries.byName[name], entries.longest = mapEntry{key, followAlias(value)}, max(entries.longest, len(name))
		}
	}
	return entries
}
