package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Object is a Kubernetes object that knows where it was read.
// One built in code needs only Unstructured.
type Object struct {
	*unstructured.Unstructured

	File string
	Line int // where the object starts; 0 if unknown

	document *document
	at       path // where in the document, for an item of a list
	lineOf   func(int) int
}

// Relocated is for an object whose text was generated from File, as from a template. Its Line and its errors then
// give what lineOf returns for a line of the text: a line of File, or 0 if that is unknown.
func (o Object) Relocated(lineOf func(line int) int) Object {
	o.Line, o.lineOf = lineOf(o.Line), lineOf
	return o
}

// ID returns the object's identity. Its namespace is empty if the file names none.
func (o Object) ID() ID {
	return IDOf(o.Unstructured)
}

// ErrorAt returns an error about one of the object's fields, placed on the line of that field or of its nearest
// ancestor in the file. The path may be empty. It is written in any of the API server's ways:
//
//	spec.containers[0].image
//	metadata.labels[example.com/team]
//	.spec.containers[name="app"].image
func (o Object) ErrorAt(path, message string) *Error {
	line, _ := o.locate(path)
	return &Error{File: o.File, Line: line, Object: o.ID(), Field: path, Message: message}
}
