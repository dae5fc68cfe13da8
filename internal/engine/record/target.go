package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/kube"
)

// Descriptions are part of the stored format: later runs read from them what kind of run made a revision.
const (
	ApplyDescription  = "apply"
	DeleteDescription = "delete"
	rollbackFormat    = "rollback to %d"
)

// ErrNotFound means that there is no such release, or no such revision of it.
var ErrNotFound = errors.New("no such release or revision")

// notFoundError is an ErrNotFound in words of its own.
type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == ErrNotFound }

// NoSuchRelease returns the [ErrNotFound] for a whole release.
func NoSuchRelease(namespace, name string) error {
	return notFoundError(fmt.Sprintf("there is no Landfall release %q in namespace %q", name, namespace))
}

// RollbackDescription describes a rollback to a revision. Revision 0 is the state before the release existed.
func RollbackDescription(target int) string {
	if target == 0 {
		return "rollback to before the release"
	}
	return fmt.Sprintf(rollbackFormat, target)
}

// RollbackTarget returns the revision that a rollback restored, or 0 for any other revision.
func (h Head) RollbackTarget() int {
	var target int
	if _, err := fmt.Sscanf(h.Description, rollbackFormat, &target); err != nil {
		return 0
	}
	return target
}

// UnfinishedTarget returns where the latest revision was going, if it is a rollback that reached no verdict.
func UnfinishedTarget(heads []Head) int {
	latest := heads[len(heads)-1]
	if slices.Contains([]Status{Pending, Interrupted, Timeout}, latest.Status) {
		return latest.RollbackTarget()
	}
	return 0
}

// ChooseTarget finds the revision that a rollback goes to. Number 0 asks for the last good one before the latest.
// If the latest is an unfinished rollback, it asks for that one's target, since the last good revision is then the
// very one that the rollback was leaving.
func ChooseTarget(heads []Head, number int) (Head, error) {
	latest := heads[len(heads)-1]
	if number == 0 && latest.Checkpoint == nil {
		number = UnfinishedTarget(heads)
	}
	if number == 0 {
		if good, ok := LastGood(heads, latest.Number); ok {
			return good, nil
		}
		return Head{}, notFoundError(fmt.Sprintf("%s has no good revision before %d to go back to", latest.Release, latest.Number))
	}
	i := slices.IndexFunc(heads, func(head Head) bool { return head.Number == number })
	switch {
	case i < 0:
		const format = "%s has no revision %d; 'landfall history %[1]s' lists those that are kept"
		return Head{}, notFoundError(fmt.Sprintf(format, latest.Release, number))
	case heads[i].Status == Removed || heads[i].ObjectCount == 0:
		const format = "%w: revision %d of %s holds no objects; to remove a release, delete it"
		return Head{}, fmt.Errorf(format, kube.ErrInvalid, number, latest.Release)
	case !heads[i].Status.Complete():
		const format = "%w: revision %d of %s never finished, so its record may lack objects"
		return Head{}, fmt.Errorf(format, kube.ErrInvalid, number, latest.Release)
	}
	return heads[i], nil
}

// RolledAwayBy returns the latest rollback that went back past a revision to one with other contents.
func RolledAwayBy(heads []Head, number int) (Head, bool) {
	// The origin of a revision is the apply whose objects it has.
	origins := map[int]int{}
	originOf := func(number int) int { return cmp.Or(origins[number], number) }
	for _, head := range heads {
		if target := head.RollbackTarget(); target != 0 {
			origins[head.Number] = originOf(target)
		}
	}
	for _, head := range slices.Backward(heads) {
		target := head.RollbackTarget()
		if target != 0 && target < number && number < head.Number && originOf(target) != originOf(number) {
			return head, true
		}
	}
	return Head{}, false
}
