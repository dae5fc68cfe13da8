package journal

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/test/env/disktest"
)

// follow returns the first of the changes and gaps after a sequence.
func follow(t *testing.T, j *Journal, after Sequence, count int, onChange func()) string {
	t.Helper()
	var seen []string
	for len(seen) < count {
		err := j.Follow(t.Context(), after, Filter{}, func(event Event) error {
			seen = append(seen, event.ID)
			if len(seen) == count {
				return errEnough
			}
			onChange()
			return nil
		})
		if gap, isGap := errors.AsType[*GapError](err); isGap {
			seen, after = append(seen, gap.Reason), gap.Resume
		} else {
			same(t, "the end", err, errEnough)
		}
	}
	return strings.Join(seen, " ")
}

func TestAFollowerIsToldOfEveryGap(t *testing.T) {
	t.Parallel()
	j := open(t, Options{Dir: t.TempDir()})
	w := lead(t, j)
	store(t, w, 2, 10, 10) // each change has the number of its record
	check(t, j.log.handle.Purge(t.Context(), jetstream.WithPurgeSequence(4)))
	check(t, j.log.handle.DeleteMsg(t.Context(), 7))
	for after, want := range map[Sequence]string{
		0:                 "4 5 6 damaged 8",
		1:                 "trimmed 4 5",
		sequenceOf(2, 1):  "trimmed 4 5",
		sequenceOf(4, 0):  "4 5",
		sequenceOf(4, 1):  "5 6",
		sequenceOf(6, 1):  "damaged 8 9",
		sequenceOf(7, 0):  "damaged 8 9",
		sequenceOf(8, 1):  "9",
		sequenceOf(99, 1): "unknown 4 5",
	} {
		same(t, fmt.Sprint("after ", after), follow(t, j, after, len(strings.Fields(want)), func() {}), want)
	}
}

func TestAFollowerThatTrimmingOvertakesIsTold(t *testing.T) {
	t.Parallel()
	j := open(t, Options{Dir: t.TempDir()})
	w := lead(t, j)
	store(t, w, 2, 3, 10)
	same(t, "followed", follow(t, j, 0, 3, func() {
		store(t, w, 3, 6, 10)
		check(t, j.log.handle.Purge(t.Context(), jetstream.WithPurgeSequence(5)))
	}), "2 trimmed 5")
}

func TestAFollowerIsToldOfALostEnd(t *testing.T) {
	t.Parallel()
	dir, _ := storedFolder(t)
	disktest.Truncate(50).Apply(t, disktest.StreamFile(dir, "LOG", "msgs/1.blk"))
	j := open(t, Options{Dir: dir})
	inTheLostPart := sequenceOf(150, 1)
	same(t, "with no change since", follow(t, j, inTheLostPart, 1, nil), GapDamaged)
	store(t, lead(t, j), 500, 501, 10)
	same(t, "with a change since", follow(t, j, inTheLostPart, 2, nil), "damaged 500")
}
