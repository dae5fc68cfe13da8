package manifest

import (
	"strconv"
	"strings"
)

// Reason sorts the faults that a cluster may see differently from this package.
type Reason string

// A cluster newer than this package may know more fields and kinds, and an older one may serve a removed version.
const (
	ReasonUnknownField   Reason = "UnknownField"
	ReasonUnknownKind    Reason = "UnknownKind"
	ReasonRemovedVersion Reason = "RemovedVersion"
)

// Error is one fault in the input.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Object  ID     `json:"object,omitzero"`
	Field   string `json:"field,omitempty"`
	Reason  Reason `json:"reason,omitempty"` // empty for a fault that is one on any cluster
	Message string `json:"message"`          // names the field, if there is one
}

func (e *Error) Error() string {
	var parts []string
	if e.File != "" && e.Line > 0 {
		parts = append(parts, e.File+":"+strconv.Itoa(e.Line))
	} else if e.File != "" {
		parts = append(parts, e.File)
	}
	if object := strings.TrimSpace(e.Object.Kind + " " + e.Object.Name); object != "" {
		parts = append(parts, object)
	}
	return strings.Join(append(parts, e.Message), ": ")
}

// Errors is every fault found in the input, one a line.
type Errors []*Error

func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, err := range errs {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.As reach the single faults.
func (errs Errors) Unwrap() []error {
	unwrapped := make([]error, len(errs))
	for i, err := range errs {
		unwrapped[i] = err
	}
	return unwrapped
}

func (errs Errors) orNil() error {
	if len(errs) == 0 {
		return nil
	}
	return errs
}
