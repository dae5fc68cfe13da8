// Package canarycopy makes the temporary copies that a canary runs, and tells them from a user's objects. It does no I/O.
package canarycopy

import (
	"crypto/rand"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// Label holds the ID of a canary. It is on each copy, and in the selector and on the pods of a Deployment's copy.
	// So no copy's controller can adopt a stable pod, and deleting a copy cannot take one along.
	Label = "landfall.dev/canary"
	// Manager is the field manager that writes the copies.
	Manager = "landfall-canary"

	originalAnnotation = "landfall.dev/canary-of"
	releaseAnnotation  = "landfall.dev/canary-release"
)

// NewID returns the ID for a canary.
func NewID() string {
	const length = 5
	return strings.ToLower(rand.Text()[:length])
}

// Name returns the name of an object's copy.
func Name(original, id string) string {
	suffix := "-canary-" + id
	// A ReplicaSet's name adds a hash to its Deployment's.
	const hashLength = 11
	room := validation.DNS1123SubdomainMaxLength - hashLength - len(suffix)
	return strings.TrimRight(original[:min(len(original), room)], ".-") + suffix
}

// Marks say whose copy an object is.
type Marks struct {
	// ID is the canary's, and Original the name of the object that was copied.
	ID, Original string
	// Release is NAMESPACE/NAME, or empty if the canary is not a release's.
	Release string
}

// MarksOf reports whether an object is a copy. A label alone would not prove that, since users start their own
// manifests from live objects. So the name must be the one that the marks give.
func MarksOf(object metav1.Object) (Marks, bool) {
	annotations := object.GetAnnotations()
	marks := Marks{ID: object.GetLabels()[Label], Original: annotations[originalAnnotation], Release: annotations[releaseAnnotation]}
	return marks, marks.ID != "" && marks.Original != "" && object.GetName() == Name(marks.Original, marks.ID)
}

func (m Marks) annotations() map[string]string {
	annotations := map[string]string{originalAnnotation: m.Original}
	if m.Release != "" {
		annotations[releaseAnnotation] = m.Release
	}
	return annotations
}

// Ref is enough to find all of one canary's copies. Its JSON is stored with an agent's job.
type Ref struct {
	ID         string   `json:"id"`
	Namespaces []string `json:"namespaces"`
}
