package promote

import (
	"cmp"
	"fmt"
	"path"

	"github.com/landfall-dev/landfall/internal/app/phrase"
)

// Refusal is a gate that is shut. A command that it ends exits 1.
type Refusal struct {
	// Environment is the one that the commit has yet to prove itself in.
	Environment string `json:"environment"`
	// Commit is empty for files that are not those of a commit, and if no commit could be looked at.
	Commit string `json:"commit,omitempty"`
	// Objections has at least one.
	Objections []Objection `json:"objections"`
}

// Objection is one reason not to promote.
type Objection struct {
	// Context is empty for a fault of the commit itself.
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Release   string `json:"release,omitempty"`
	Reason    string `json:"reason"`
	// SoakLeft is set if nothing but time is lacking on this cluster.
	SoakLeft int `json:"soakLeftSeconds,omitempty"`
}

// nameOf names a context in a message.
func nameOf(context string) string { return cmp.Or(context, "(current)") }

func (o Objection) String() string {
	text := o.Reason
	if o.Release != "" {
		text = "release " + path.Join(o.Namespace, o.Release) + ": " + text
	}
	if o.Context != "" {
		text = "context " + o.Context + ": " + text
	}
	return text
}

// Headline says what was refused, without the reasons.
func (r *Refusal) Headline() string {
	if r.Commit == "" {
		return "the change has not passed " + r.Environment
	}
	return fmt.Sprintf("commit %s has not passed %s", phrase.Commit(r.Commit), r.Environment)
}

// Error is one line, with the first objection of each cluster.
func (r *Refusal) Error() string {
	text, separator, more := r.Headline(), ": ", 0
	named := map[string]bool{}
	for _, objection := range r.Objections {
		if named[objection.Context] {
			more++
			continue
		}
		named[objection.Context] = true
		text, separator = text+separator+objection.String(), "; "
	}
	if more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}
