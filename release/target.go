package release

import (
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

// rollbackDescription is part of the stored format: later runs read a rollback's target from it.
const rollbackDescription = "rollback to %d"

// targetOf returns the revision that a rollback restored, or 0 for any other revision.
func targetOf(head record.Head) int {
	var target int
	if _, err := fmt.Sscanf(head.Description, rollbackDescription, &target); err != nil {
		return 0
	}
	return target
}

// unfinishedTarget returns where the latest revision was going, if it is a rollback that reached no verdict.
func unfinishedTarget(heads []record.Head) int {
	if latest := heads[len(heads)-1]; slices.Contains([]record.Status{record.Pending, record.Interrupted, record.Timeout}, latest.Status) {
		return targetOf(latest)
	}
	return 0
}

// chooseTarget finds the revision with the given number. For 0 it finishes an unfinished rollback: the last good
// revision before that one is the very revision that it was leaving.
func chooseTarget(heads []record.Head, number int) (record.Head, error) {
	latest := heads[len(heads)-1]
	if number == 0 {
		number = unfinishedTarget(heads)
	}
	if number == 0 {
		if good, ok := lastGood(heads, latest.Number); ok {
			return good, nil
		}
		return record.Head{}, notFound("%s has no good revision before %d to go back to", latest.Release, latest.Number)
	}
	i := slices.IndexFunc(heads, func(head record.Head) bool { return head.Number == number })
	switch {
	case i < 0:
		return record.Head{}, notFound("%s has no revision %d; 'landfall history %[1]s' lists those that are kept", latest.Release, number)
	case heads[i].Status == record.Removed || heads[i].ObjectCount == 0:
		return record.Head{}, fmt.Errorf("%w: revision %d of %s holds no objects; to remove a release, delete it", kube.ErrInvalid, number, latest.Release)
	case !heads[i].Status.Complete():
		return record.Head{}, fmt.Errorf("%w: revision %d of %s never finished, so its record may lack objects", kube.ErrInvalid, number, latest.Release)
	}
	return heads[i], nil
}

// rolledAwayBy returns the latest rollback that went back past a revision to one with other contents.
func rolledAwayBy(heads []record.Head, number int) (record.Head, bool) {
	// The origin of a revision is the apply whose objects it has.
	origins := map[int]int{}
	originOf := func(number int) int {
		if origin, ok := origins[number]; ok {
			return origin
		}
		return number
	}
	for _, head := range heads {
		if target := targetOf(head); target != 0 {
			origins[head.Number] = originOf(target)
		}
	}
	for _, head := range slices.Backward(heads) {
		if target := targetOf(head); target != 0 && target < number && number < head.Number && originOf(target) != originOf(number) {
			return head, true
		}
	}
	return record.Head{}, false
}
