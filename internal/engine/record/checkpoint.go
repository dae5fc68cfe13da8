package record

import (
	"encoding/json"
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
	// Created are the tracked objects that were missing and that the run made again. The rollback may recreate them.
	Created []manifest.ID `json:"created,omitempty"`
	// Idle are the workloads that the run found at 0 replicas despite an autoscaler. The rollback returns them to 0.
	Idle []manifest.ID `json:"idle,omitempty"`
}

// encode leaves out the IDs past the bound. A rollback that is resumed without them only does less.
func (c Checkpoint) encode() ([]byte, error) {
	c.Created = c.Created[:min(len(c.Created), mostCheckpointIDs)]
	c.Idle = c.Idle[:min(len(c.Idle), mostCheckpointIDs)]
	return json.Marshal(c)
}
