package terminal

import (
	"fmt"
	"strings"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// namesShown is how many objects a folded line names before it counts the rest.
const namesShown = 3

// fold gathers lines that differ only in the object they are about. The zero value is empty.
type fold struct {
	// texts keep the order in which they first came.
	texts []string
	names map[string][]string
}

// add takes the line name+text. The name is empty if the line is about no object.
func (f *fold) add(name, text string) {
	if f.names == nil {
		f.names = map[string][]string{}
	}
	if f.names[text] == nil {
		f.texts = append(f.texts, text)
		f.names[text] = []string{}
	}
	if name != "" {
		f.names[text] = append(f.names[text], name)
	}
}

func (f *fold) isEmpty() bool { return len(f.texts) == 0 }

// take returns a line for each text, and empties the fold. The lines are not sanitized.
func (f *fold) take() []string {
	lines := make([]string, len(f.texts))
	for i, text := range f.texts {
		lines[i] = listNames(f.names[text]) + text
	}
	*f = fold{}
	return lines
}

// listNames never says "and 1 more", which takes as much room as the name.
func listNames(names []string) string {
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last <= namesShown:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	default:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
}

// nameOf returns what a line calls an object, as in "job/migrate" or "pre-upgrade hook job/migrate".
func nameOf(id manifest.ID, hook string) string {
	if hook == "" {
		return id.Short()
	}
	return hook + " hook " + id.Short()
}

// splitEvent returns an event's line as the name of its object, which may be empty, and the rest.
func splitEvent(event rollout.Event) (name, text string) {
	if event.Object == (manifest.ID{}) {
		return "", event.String()
	}
	return nameOf(event.Object, event.Hook), strings.TrimPrefix(event.String(), event.Object.Short())
}
