package console

import (
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

func (v *visit) actionsOn(n graph.Node) []choice {
	var actions []choice
	resource, err := v.resourceOf(n.ID)
	// A descendant gets no actions, because its owner would undo them.
	if err != nil || n.Origin != graph.FromManifest || n.Health == health.Missing {
		return nil
	}
	offer := func(label string) {
		actions = append(actions, choice{Label: label, URL: link("/actions/"+strings.ToLower(label), "id", n.ID.String(), "back", v.here())})
	}
	if kinds.RollsOut(n.ID.GroupKind()) {
		offer("Restart")
	}
	if resource.HasSubresource("scale") {
		offer("Scale")
	}
	return actions
}
