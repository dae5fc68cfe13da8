package manifest

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ID identifies an object. It leaves out the API version, because one object is served under several.
type ID struct {
	Group     string
	Kind      string
	Namespace string
	Name      string
}

// Identifiable is a typed or unstructured Kubernetes object whose apiVersion and kind are set.
type Identifiable interface {
	GetObjectKind() schema.ObjectKind
	GetNamespace() string
	GetName() string
}

// IDOf returns an object's identity.
func IDOf(object Identifiable) ID {
	gvk := object.GetObjectKind().GroupVersionKind()
	return ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// GroupKind returns the identity's group and kind.
func (id ID) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// String returns group/kind/namespace/name, as in "apps/Deployment/shop/web" or "/Namespace//shop".
func (id ID) String() string {
	return id.Group + "/" + id.Kind + "/" + id.Namespace + "/" + id.Name
}

// Short returns the name that people type, as in "deployment/web".
func (id ID) Short() string {
	return strings.ToLower(id.Kind) + "/" + id.Name
}

// MarshalText writes the form that String returns, and nothing for the zero ID.
func (id ID) MarshalText() ([]byte, error) {
	if id == (ID{}) {
		return nil, nil
	}
	return []byte(id.String()), nil
}

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*id = ID{}
		return nil
	}
	parts := strings.SplitN(string(text), "/", 4)
	if len(parts) != 4 || parts[1] == "" {
		return fmt.Errorf("%q is not an object id: want group/kind/namespace/name", text)
	}
	*id = ID{Group: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]}
	return nil
}
