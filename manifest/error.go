package manifest

import (
	"strconv"
	"strings"
)

// Reason sorts the input errors that a cluster may see differently from this package.
type Reason string

// A cluster newer than this package may know more fields and kinds, and an older one may serve a removed version.
const (
	ReasonUnknownField   Reason = "UnknownField"
	ReasonUnknownKind    Reason = "UnknownKind"
	ReasonRemovedVersion Reason = "RemovedVersion"
)

// Error is one error in the input.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Object  ID     `json:"object,omitzero"`
	Field   string `json:"field,omitempty"`
	Reason  Reason `json:"reason,omitempty"` // empty if every cluster would refuse the input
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

// Errors is every error found in the input. As text it lists the first [MaxListed], one a line, and counts the rest.
type Errors []*Error

// MaxListed is how many input errors are worth showing at once.
const MaxListed = 100

func (errs Errors) Error() string {
	var lines []string
	for _, err := range errs[:min(len(errs), MaxListed)] {
		lines = append(lines, err.Error())
	}
	if more := len(errs) - MaxListed; more == 1 {
		lines = append(lines, "and 1 more error")
	} else if more > 1 {
		lines = append(lines, "and "+strconv.Itoa(more)+" more errors")
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.As reach the single errors.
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
