package manifest

import (
	"maps"

	"go.yaml.in/yaml/v3"
)

// keyIndex finds the keys of a syntax tree's maps, and the items of its lists. It reads each once, so that the time
// to place an error does not grow with the size of the map or list that it is in.
type keyIndex map[*yaml.Node]*mapEntries

type mapEntries struct {
	byName map[string]mapEntry
	// longest is the length of the longest name.
	longest int
	// itemsBy holds a list's items by the name of a field and its value. It is filled for a name when that is asked for.
	itemsBy map[string]map[string][]*yaml.Node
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
			entries.byName[name] = mapEntry{key, followAlias(value)}
			entries.longest = max(entries.longest, len(name))
		}
	}
	return entries
}

// itemsWith returns the items of a list whose field has a value. The empty name stands for the item itself.
func (x keyIndex) itemsWith(list *yaml.Node, name, value string) []*yaml.Node {
	entries := x.entries(list)
	if entries.itemsBy == nil {
		entries.itemsBy = map[string]map[string][]*yaml.Node{}
	}
	if entries.itemsBy[name] == nil {
		byValue := map[string][]*yaml.Node{}
		for _, item := range list.Content {
			if field := x.field(item, name); field != nil {
				if text, err := keyText(field); err == nil {
					byValue[text] = append(byValue[text], item)
				}
			}
		}
		entries.itemsBy[name] = byValue
	}
	return entries.itemsBy[name][value]
}

func (x keyIndex) field(item *yaml.Node, name string) *yaml.Node {
	if name == "" {
		return item
	}
	_, value := x.find(item, name)
	return value
}
