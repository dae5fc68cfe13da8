package graph

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Stored is what the record of one revision holds.
type Stored struct {
	Info
	// Values are those that were given for a chart, without its defaults.
	Values map[string]any
	// Objects are the manifest's, and Hooks the hooks' objects.
	Objects, Hooks []*unstructured.Unstructured
	// Notes is the text of the chart's NOTES.txt.
	Notes string
	// Warnings say which objects were left out, since the record lacks them.
	Warnings []string
}

// ReadOptions choose what [Read] returns.
type ReadOptions struct {
	// Revision is the newest if it is 0.
	Revision int
	// ShowSecrets hides nothing. Without it, every one of the values is [manifest.Redacted]. In the objects and the notes,
	// so are the values of the release's Secrets, and those of the chart's values that look like credentials.
	ShowSecrets bool
}

// Read returns one revision of a Helm or Landfall release, from its record alone.
func Read(ctx context.Context, cluster *kube.Cluster, ref Ref, options ReadOptions) (*Stored, error) {
	revisions, secrets, err := readRevisions(ctx, cluster, ref, options.Revision)
	if err != nil {
		return nil, err
	}
	inv := revisions[0]
	stored := &Stored{Info: inv.Info, Values: inv.givenValues(), Notes: inv.notes, Warnings: inv.warnings}
	if lost := len(inv.hooks) - len(inv.hookObjects); lost > 0 {
		stored.Warnings = append(stored.Warnings, fmt.Sprintf("%d of the hooks cannot be read, or repeat a name, and are left out", lost))
	}
	stored.Objects, stored.Hooks = stored.contentOf(inv.manifest()), stored.contentOf(inv.hookObjects)
	if options.ShowSecrets {
		return stored, nil
	}
	redactor := &secrets.own
	stored.Values, stored.Notes = hiddenValues(stored.Values), redactor.Text(stored.Notes)
	for _, objects := range [][]*unstructured.Unstructured{stored.Objects, stored.Hooks} {
		for i, object := range objects {
			objectdiff.ConcealCopies(redactor.Text, object)
			objects[i] = manifest.RedactObject(object)
		}
	}
	return stored, nil
}

// contentOf leaves out a member whose content is not known. As a bare name it would, if applied, empty the live object.
func (s *Stored) contentOf(members []member) []*unstructured.Unstructured {
	objects := []*unstructured.Unstructured{}
	for _, m := range members {
		if m.content == nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is left out: its record %s cannot be read", m.id.Short(), where(m.id.Namespace)))
			continue
		}
		object := m.recorded()
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", ownership.MarkAnnotation)
		if len(object.GetAnnotations()) == 0 {
			object.SetAnnotations(nil)
		}
		objects = append(objects, object)
	}
	return objects
}

// hiddenValues returns a copy that has the keys, and none of the values.
func hiddenValues(values map[string]any) map[string]any {
	hidden := make(map[string]any, len(values))
	for key, value := range values {
		hidden[key] = manifest.Redacted
		if inner, isMap := value.(map[string]any); isMap {
			hidden[key] = hiddenValues(inner)
		}
	}
	return hidden
}

// readRevisions returns revisions as they are stored, and the secrets of them all. Number 0 is the newest.
func readRevisions(ctx context.Context, cluster *kube.Cluster, ref Ref, numbers ...int) ([]*inventory, *recordedSecrets, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, nil, err
	}
	secrets := &recordedSecrets{own: manifest.Redactor{SpareWords: true}, decrypted: manifest.Redactor{SpareWords: true}}
	records := &loader{cluster: cluster, withValues: true}
	revisions := make([]*inventory, len(numbers))
	for i, number := range numbers {
		at := slices.IndexFunc(l.heads, func(h head) bool { return h.Number == number || number == 0 && h.Number == l.newest().Number })
		if at < 0 {
			const format = "the %s %q has no revision %d; 'landfall history %[2]s' lists those that are kept"
			return nil, nil, notFound(fmt.Sprintf(format, l.kind(), l.Name, number))
		}
		inv, err := records.revision(ctx, l, l.heads[at])
		if err != nil {
			return nil, nil, err
		}
		if inv.tooLarge {
			return nil, nil, fmt.Errorf("revision %d of the %s %q is too large to compare or print", inv.Number, l.kind(), l.Name)
		}
		secrets.add(inv)
		revisions[i] = inv
	}
	return revisions, secrets, nil
}

// manifest returns the members that were in the revision's input, apart from its hooks.
func (inv *inventory) manifest() []member {
	return slices.DeleteFunc(slices.Concat(inv.members, inv.unserved), func(m member) bool { return m.leftover })
}

func (inv *inventory) givenValues() map[string]any {
	if inv.values != nil {
		if values := inv.values(); values != nil {
			return values
		}
	}
	return map[string]any{}
}

// recorded returns a copy of the member as it is sent, or only its identity if the record holds no more.
func (m *member) recorded() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if m.content != nil {
		object = manifest.Object{Unstructured: m.content}.Clean().Unstructured
	}
	object.SetAPIVersion(m.apiVersion)
	object.SetKind(m.id.Kind)
	object.SetNamespace(m.id.Namespace)
	object.SetName(m.id.Name)
	if m.generatesName {
		object.SetName("")
		object.SetGenerateName(m.id.Name)
	}
	return object
}
