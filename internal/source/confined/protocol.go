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

// order asks for a chart's description, or for its objects if Render is set, or else for a build.
type order struct {
	Chart  Packed
	Render *helm.RenderOptions
	// Values take the place of Render.Values, whose numbers would lose their types in plain JSON.
	Values     json.RawMessage `json:",omitempty"`
	HasCluster bool
	Build      *buildOrder
}

// buildOrder asks for the YAML of a kustomization. A child that has built one waits for another such order.
type buildOrder struct {
	Dir       string
	HasSchema bool
}

// message is what the child sends: a question or its report.
type message struct {
	Question *question
	Report   *report
}

// question is a GET request to the API server, unless it is about a file.
type question struct {
	Path, Query, Accept string
	File                *fileQuestion
}

// fileQuestion asks for a file's content, or else for its path without links. Either is the answer's body.
type fileQuestion struct {
	Path string
	Read bool
}

type answer struct {
	Status      int
	ContentType string
	Body        []byte
	IsDir       bool
	// Outage is set in place of the rest if the API server did not answer, or the file cannot be had.
	Outage string
	// Next is a further order, in place of an answer.
	Next *buildOrder
}

type report struct {
	Failure       *failure
	Description   description
	CRDs, Objects []object
	Notes         string
	Warnings      []string
	Built         []byte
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
