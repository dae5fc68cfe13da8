package graph

import (
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// addCanaries shows the copies that run beside the Deployments. They take traffic, and a run that was killed leaves them
// there. They are outsiders, so their health does not count.
func (d *drawing) addCanaries() {
	looked := map[string]bool{}
	for _, m := range d.inventory.members {
		if m.id.GroupKind() != kinds.Deployment || looked[m.id.Namespace] {
			continue
		}
		looked[m.id.Namespace] = true
		deployments, _ := d.view.list(kinds.Deployment, m.id.Namespace) // The member itself says if they cannot be listed.
		for _, object := range deployments {
			marks, isCopy := canarycopy.MarksOf(object)
			id, originalID := manifest.IDOf(object), m.id
			originalID.Name = marks.Original
			original := d.byID[originalID]
			if !isCopy || original == nil || d.byID[id] != nil || object.GetDeletionTimestamp() != nil {
				continue
			}
			n := d.addOutsider(id, object, nil)
			began := object.GetCreationTimestamp().UTC().Format(time.RFC3339)
			message := fmt.Sprintf("a canary has run beside it since %s: %s, %s", began, id.Short(), n.Message)
			hint := ""
			if d.inventory.run != runUnderWay {
				const removal = "If its run was killed, the next apply or set image removes it, and so does: kubectl delete %s -n %s"
				hint = fmt.Sprintf(removal, id.Short(), id.Namespace)
			}
			original.report(health.SeverityWarning, "CanaryRunning", message, hint)
			n.Message = fmt.Sprintf("canary of %s; %s", originalID.Short(), n.Message)
		}
	}
}
