package record

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/manifest"
)

// mostCheckpointIDs bounds each list of a stored checkpoint, which has to fit in an annotation.
const mostCheckpointIDs = 100

// Checkpoint says that an automatic rollback is owed, and what it needs to know of the run that failed.
// The failed revision stores it, and so does the rollback's own revision until that reaches a verdict.
// So if the latest revision has one, the rollback was cut off and anyone can finish it.
type Checkpoint struct {
	// Failed is the revision that is being undone, and Began the start of its run by the cluster's clock.
	Failed int       `json:"failed"`
	Began  time.Time `json:"began"`
	// Created are the objects that the run made. The rollback may recreate them.
	Created []manifest.ID `json:"created,omitempty"`
	// Idle are the workloads that the run found at 0 replicas despite an autoscaler. The rollback returns them to 0.
	Idle []manifest.ID `json:"idle,omitempty"`
	// InCanary is set if the run followed a good revision, and ended before its canary had passed. It has then written no
	// workload, ConfigMap or Secret of that revision, and neither does the rollback.
	InCanary bool `json:"inCanary,omitempty"`
}

// encode leaves out the IDs past the bound. A rollback that is resumed without them only does less.
func (c Checkpoint) encode() ([]byte, error) {
	c.Created = c.Created[:min(len(c.Created), mostCheckpointIDs)]
	c.Idle = c.Idle[:min(len(c.Idle), mostCheckpointIDs)]
	return json.Marshal(c)
}

// WhyNotUndo says why the rollback of a failed revision must not be taken up again, or nothing. That is safe only if
// the record still ends with the failure and its rollback. A release that was deleted counts from 1 again, so the
// number alone does not prove it.
func WhyNotUndo(heads []Head, failed int) string {
	target, _ := LastGood(heads, failed)
	latest := heads[len(heads)-1]
	if latest.Number < failed {
		return fmt.Sprintf("the release no longer has revision %d", failed)
	}
	for _, head := range heads {
		isRollback := head.Description == RollbackDescription(target.Number)
		// A rollback without a target deletes everything, so a checkpoint has to show that the failed run asked for it.
		isFailure := head.Number == failed && !head.Status.Good() && (target.Number != 0 || head.Checkpoint != nil)
		if head.Number >= failed && !isRollback && !isFailure {
			return fmt.Sprintf("revision %d (%s) has replaced the failed one", head.Number, head.Description)
		}
	}
	return ""
}
