package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Object is a Kubernetes object that knows where it was read.
// One built in code needs only Unstructured.
type Object struct {
	*unstructured.Unstructured

	File string
	Line int // where the object starts; 0 if unknown
}

// ID returns the object's identity. Its namespace is empty if the file names none.
func (o Object) ID() ID {
	return IDOf(o.Unstructured)
}

// ErrorAt returns an error about one of the object's fields, placed on that field's line where it is known.
// The path is written as the API server writes it: "spec.containers[0].image". It may be empty.
func (o Object) ErrorAt(path, message string) *Error {
	return &Error{File: o.File, Line: o.Line, Object: o.ID(), Field: path, Message: message}
}
