package record

import (
	"encoding/json"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/ellipsis"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
)

// Origin says who made a revision, and from what. A rollback has its own user and message, and the rest of its target's.
type Origin struct {
	User    string `json:"user,omitempty"`
	Message string `json:"message,omitempty"`
	Commit  string `json:"commit,omitempty"`
	// Chart is zero for plain manifests.
	Chart  helm.Chart `json:"chart,omitzero"`
	Images []string   `json:"images,omitempty"`
	// Digest identifies the input: a chart with its values, or the manifests.
	Digest string `json:"digest,omitempty"`
	// FromHelm is set if the revision took a Helm release over.
	FromHelm bool `json:"fromHelm,omitempty"`
	// Forced is what the promotion gate had against the run, if the user lifted it. It and Try are never a rollback's target's.
	Forced string `json:"forced,omitempty"`
	Try    Try    `json:"try,omitzero"`
}

// These bound what a head's annotations hold, since all of them together must fit in 256 KiB.
const (
	mostImages    = 50
	mostTextBytes = 1024
)

func (o Origin) bounded() Origin {
	for _, text := range []*string{&o.User, &o.Message, &o.Commit, &o.Forced, &o.Chart.Name, &o.Chart.Version, &o.Chart.AppVersion} {
		*text = shortened(*text)
	}
	o.Images = slices.Clone(o.Images[:min(len(o.Images), mostImages)])
	for i, image := range o.Images {
		o.Images[i] = shortened(image)
	}
	return o
}

func shortened(text string) string { return ellipsis.After(text, mostTextBytes) }

// Details are kept in the data of a revision's Secret and never in its metadata, since they can hold secrets.
type Details struct {
	// Values are those that were given for a chart, as package helmvalues encodes them.
	Values json.RawMessage `json:"values,omitempty"`
	// Notes is the text of the chart's NOTES.txt, with its secrets.
	Notes string `json:"notes,omitempty"`
	// Problems are the cause of a failure, with the log lines, as the run reported them.
	Problems []health.Problem `json:"problems,omitempty"`
	// Phases are the timeline of the revision's run, as far as that had come when the revision was last saved.
	Phases []timeline.Phase `json:"phases,omitempty"`
	// HealthRules are the user's rules that the revision was judged by, sorted by kind.
	HealthRules []health.Rule `json:"healthRules,omitempty"`
	// Decrypted are the values that were encrypted in the input, sorted, but for those that its Secrets hold.
	// Superseded are those of the revision before, which old pods and objects may still show.
	Decrypted  []string `json:"decrypted,omitempty"`
	Superseded []string `json:"superseded,omitempty"`
}

// Concealed returns the decrypted values that no output about the revision may show.
func (d Details) Concealed() []string { return slices.Concat(d.Decrypted, d.Superseded) }
