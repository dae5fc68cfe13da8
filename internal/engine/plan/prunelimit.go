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

// CheckPruneLimit returns [ErrPruneLimit] if the plan would prune more than half of the running objects, or any of them
// for an input that is empty but for its hooks. What a prune always keeps does not count.
func (p Plan) CheckPruneLimit(running []record.Entry, isEmpty bool) error {
	index, pruned := record.Index(running), 0
	for _, left := range p.Leftovers {
		isKept := left.Keep != "" || left.Borrowed || kinds.HoldsData(left.ID.GroupKind()) && !left.MayDeleteData
		if index[left.ID] != nil && !isKept {
			pruned++
		}
	}
	switch {
	case isEmpty && pruned > 0:
		return fmt.Errorf("%w: the input has nothing but hooks", ErrPruneLimit)
	case len(running) > smallRelease && 2*pruned > len(running):
		return fmt.Errorf("%w: %d of the release's %d objects", ErrPruneLimit, pruned, len(running))
	}
	return nil
}
