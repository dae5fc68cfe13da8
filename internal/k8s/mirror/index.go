package mirror

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// index maps a key, such as an owner's UID, to the objects that have it, by their own UIDs.
type index[K comparable] map[K]map[types.UID]Object

func (i index[K]) add(key K, object Object) {
	if i[key] == nil {
		i[key] = map[types.UID]Object{}
	}
	i[key][object.GetUID()] = object
}

func (i index[K]) remove(key K, object Object) {
	delete(i[key], object.GetUID())
	if len(i[key]) == 0 {
		delete(i, key)
	}
}

func (m *store) index(object Object) {
	if event, ok := object.(*corev1.Event); ok {
		m.events.add(event.InvolvedObject.UID, object)
		return
	}
	m.byUID[object.GetUID()] = object
	m.labeled.add(object)
	m.indexSelector(object)
	for _, owner := range object.GetOwnerReferences() {
		m.children.add(owner.UID, object)
	}
}

func (m *store) unindex(object Object) {
	if event, ok := object.(*corev1.Event); ok {
		m.events.remove(event.InvolvedObject.UID, object)
		return
	}
	delete(m.byUID, object.GetUID())
	m.labeled.remove(object)
	delete(m.selectors[object.GetNamespace()], object.GetUID())
	for _, owner := range object.GetOwnerReferences() {
		m.children.remove(owner.UID, object)
	}
}

func sorted[K comparable](set map[K]Object, keep func(Object) bool) []Object {
	objects := make([]Object, 0, len(set))
	for _, object := range set {
		if keep == nil || keep(object) {
			objects = append(objects, object)
		}
	}
	return ByName(objects)
}

// ByName sorts objects in place, and returns them.
func ByName(objects []Object) []Object {
	slices.SortFunc(objects, func(a, b Object) int {
		return cmp.Or(
			cmp.Compare(a.GetNamespace(), b.GetNamespace()),
			cmp.Compare(a.GetName(), b.GetName()),
			cmp.Compare(a.GetUID(), b.GetUID()),
		)
	})
	return objects
}

// List returns the objects of a kind in a namespace, by name. [Mirror.Err] says whether the list is complete.
func (m *Mirror) List(kind schema.GroupKind, namespace string) []Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	w := m.covering(kind, namespace)
	if w == nil {
		return nil
	}
	return sorted(w.objects, func(object Object) bool { return namespace == "" || object.GetNamespace() == namespace })
}

// ByUID returns an object other than an event, or nil.
func (m *Mirror) ByUID(uid types.UID) Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.byUID[uid]
}

// Children returns the objects that name an owner, by name.
func (m *Mirror) Children(owner types.UID) []Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return sorted(m.children[owner], nil)
}

// Affected returns the UIDs whose health a change to an object bears on: its own and its ancestors',
// or for an event those of the object that it concerns.
func (m *Mirror) Affected(object Object) []types.UID {
	m.mu.RLock()
	defer m.mu.RUnlock()
	uids := []types.UID{object.GetUID()}
	if event, ok := object.(*corev1.Event); ok {
		uids[0] = event.InvolvedObject.UID
		object = m.byUID[uids[0]]
	}
	for i := 0; i < len(uids); i++ {
		if i > 0 {
			object = m.byUID[uids[i]]
		}
		if object == nil {
			continue
		}
		for _, owner := range object.GetOwnerReferences() {
			if !slices.Contains(uids, owner.UID) {
				uids = append(uids, owner.UID)
			}
		}
	}
	return uids
}
