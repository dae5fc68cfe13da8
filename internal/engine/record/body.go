package record

import (
	"fmt"
	"slices"
)

// body is what one namespace holds of a revision.
type body struct {
	Objects   []Entry `json:"objects"`
	Leftovers []Entry `json:"leftovers,omitempty"`
	Hooks     []Entry `json:"hooks,omitempty"`
	Unserved  []Entry `json:"unserved,omitempty"`
	Details   Details `json:"details,omitzero"`
	// usage is known once the body has been encoded or decoded.
	usage usage
}

// split keeps each Secret's values in that Secret's own namespace, so that the right to read the record
// shows nothing that it did not show before.
func (r *Revision) split() map[string]*body {
	bodies := map[string]*body{r.Namespace: {
		Objects: slices.Clone(r.Objects), Leftovers: slices.Clone(r.Leftovers), Hooks: slices.Clone(r.Hooks),
		Unserved: r.Unserved, Details: r.Details,
	}}
	for _, entry := range bodies[r.Namespace].entries() {
		namespace := entry.ID.Namespace
		if entry.ID.Group != "" || entry.ID.Kind != "Secret" || namespace == r.Namespace || entry.Manifest == nil && entry.Before == nil {
			continue
		}
		if bodies[namespace] == nil {
			bodies[namespace] = &body{}
		}
		bodies[namespace].Objects = append(bodies[namespace].Objects, *entry)
		entry.Manifest, entry.Before = nil, nil
	}
	return bodies
}

// secretsOutside returns the entries whose values split puts in other namespaces, by namespace.
func (b *body) secretsOutside(home string) map[string][]*Entry {
	secrets := map[string][]*Entry{}
	for _, entry := range b.entries() {
		if id := entry.ID; id.Group == "" && id.Kind == "Secret" && id.Namespace != home {
			secrets[id.Namespace] = append(secrets[id.Namespace], entry)
		}
	}
	return secrets
}

// join puts back the values that split took out.
func join(secrets []*Entry, values *body) {
	// A hook may have the name of an object, or of a hook for other events.
	key := func(entry *Entry) string { return fmt.Sprint(entry.ID, entry.Hook) }
	byKey := map[string]*Entry{}
	for _, entry := range values.entries() {
		byKey[key(entry)] = entry
	}
	for _, entry := range secrets {
		if found := byKey[key(entry)]; found != nil {
			entry.Manifest, entry.Before = found.Manifest, found.Before
		}
	}
}

func (b *body) entries() []*Entry {
	var all []*Entry
	for _, list := range [][]Entry{b.Objects, b.Leftovers, b.Hooks} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
