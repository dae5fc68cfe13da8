package confined

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// The two processes exchange JSON over the child's standard input and output. The parent sends an order. The child
// sends any number of questions, each of which gets an answer, and then one report. Both are the same program, so the
// format needs no version.

// order asks for a chart's description, or for its objects if Render is set.
type order struct {
	Chart  Packed
	Render *helm.RenderOptions
	// Values take the place of Render.Values, whose numbers would lose their types in plain JSON.
	Values     json.RawMessage `json:",omitempty"`
	HasCluster bool
}

// message is what the child sends: a question or its report.
type message struct {
	Question *question
	Report   *report
}

// question is a GET request to the API server.
type question struct{ Path, Query, Accept string }

type answer struct {
	Status      int
	ContentType string
	Body        []byte
	// Outage is set in place of the rest if the API server did not answer.
	Outage string
}

type report struct {
	Failure       *failure
	Description   description
	CRDs, Objects []object
	Notes         string
	Warnings      []string
}

type description struct {
	Metadata helm.Chart
	Digest   string
}

type object struct {
	File    string
	Line    int
	Content json.RawMessage
}

// failure is an error that keeps its class, and with it its exit code, on the way to the parent.
type failure struct {
	Message     string
	InputErrors manifest.Errors
	// Causes are indexes of knownCauses.
	Causes []int
}

var knownCauses = []error{kube.ErrUnreachable, kube.ErrForbidden, kube.ErrInvalid, kube.ErrUnknownKind, kube.ErrNotFound}

func failureOf(err error) *failure {
	f := &failure{Message: err.Error()}
	errors.As(err, &f.InputErrors)
	for i, cause := range knownCauses {
		if errors.Is(err, cause) {
			f.Causes = append(f.Causes, i)
		}
	}
	return f
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Unwrap() (causes []error) {
	if len(f.InputErrors) > 0 {
		causes = append(causes, f.InputErrors)
	}
	for i, cause := range knownCauses {
		if slices.Contains(f.Causes, i) {
			causes = append(causes, cause)
		}
	}
	return causes
}
