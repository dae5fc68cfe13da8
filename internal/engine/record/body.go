package record

import (
	"slices"

	"github.com/landfall-dev/landfall/manifest"
)

// body is what one namespace holds of a revision.
type body struct {
	Objects   []Entry `json:"objects"`
	Leftovers []Entry `json:"leftovers,omitempty"`
	// usage is known once the body has been encoded or decoded.
	usage usage
}

// split keeps each Secret's values in that Secret's own namespace, so that the right to read the record
// shows nothing that it did not show before.
func (r *Revision) split() map[string]*body {
	bodies := map[string]*body{r.Namespace: {Objects: slices.Clone(r.Objects), Leftovers: slices.Clone(r.Leftovers)}}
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
	byID := map[manifest.ID]*Entry{}
	for _, entry := range values.entries() {
		byID[entry.ID] = entry
	}
	for _, entry := range secrets {
		if found := byID[entry.ID]; found != nil {
			entry.Manifest, entry.Before = found.Manifest, found.Before
		}
	}
}

func (b *body) entries() []*Entry {
	var all []*Entry
	for _, list := range [][]Entry{b.Objects, b.Leftovers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
