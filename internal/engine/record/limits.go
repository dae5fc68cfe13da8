package record

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/base/valuecount"
)

// These keep a crafted record from exhausting memory. They hold for a whole revision, in all of its namespaces,
// and docs/limits.md states them.
const (
	maxBodyBytes = 512 << 20
	// One input has at most 100,000 objects. The rest is room for the leftovers of revisions that failed.
	maxEntries = 500_000
	// maxIndexBytes bounds what entries hold beside their objects. It is copied as it is read, and the objects are not.
	maxIndexBytes = 96 << 20
	// One document of the input has at most 2,000,000 values, and its aliases can add a few more than as many again.
	maxObjectValues = 4_200_000
	// maxDetailValues bounds a chart's values together with the evidence of a failure.
	maxDetailValues = 500_000
)

// usage is how much of the limits a body takes.
type usage struct{ bytes, entries, indexBytes int }

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxBodyBytes>>20)

func (u *usage) add(more usage) error {
	u.bytes += more.bytes
	u.entries += more.entries
	u.indexBytes += more.indexBytes
	switch {
	case u.bytes > maxBodyBytes:
		return errTooLarge
	case u.entries > maxEntries:
		return fmt.Errorf("it has more objects than the limit of %d", maxEntries)
	case u.indexBytes > maxIndexBytes:
		return fmt.Errorf("the names and notes of its objects are larger than the limit of %d MiB", maxIndexBytes>>20)
	}
	return nil
}

func (e *Entry) checkValues() error {
	for _, object := range [][]byte{e.Manifest, e.Before} {
		if len(object) > maxObjectValues && valuecount.JSON(object) > maxObjectValues {
			return fmt.Errorf("one of its objects has more values than the limit of %d", maxObjectValues)
		}
	}
	return nil
}

func checkDetails(text []byte) error {
	if len(text) > maxDetailValues && valuecount.JSON(text) > maxDetailValues {
		return fmt.Errorf("its chart has more values than the limit of %d", maxDetailValues)
	}
	return nil
}
