package plan

import (
	"errors"
	"fmt"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// ErrPruneLimit keeps a sync from emptying a release because a folder was moved or a merge went wrong.
var ErrPruneLimit = errors.New("too much would be pruned")

// smallRelease is the most objects that a release can have and still be pruned freely.
const smallRelease = 10

// CheckPruneLimit returns [ErrPruneLimit] if the plan would prune more than half of the objects that the release runs.
// What only an abandoned revision added does not count, and nor does what a prune always keeps.
func (p Plan) CheckPruneLimit(running []record.Entry) error {
	if len(running) <= smallRelease {
		return nil
	}
	index, pruned := record.Index(running), 0
	for _, left := range p.Leftovers {
		isKept := left.Keep != "" || kinds.HoldsData(left.ID.GroupKind()) && !left.MayDeleteData
		if index[left.ID] != nil && !isKept {
			pruned++
		}
	}
	if 2*pruned <= len(running) {
		return nil
	}
	return fmt.Errorf("%w: %d of the release's %d objects", ErrPruneLimit, pruned, len(running))
}
