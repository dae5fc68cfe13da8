package record

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/kube"
)

// AmendEntries stores the latest revision again, after a repair has changed what its entries say of the live objects.
// Unlike [Save] it keeps the revision's time, which people read as that of the deploy. The caller holds the lock.
func (h *History) AmendEntries(ctx context.Context, cluster *kube.Cluster) error {
	earlier := h.Latest.Head
	head := earlier
	head.save = strings.ToLower(rand.Text()[:8])
	head.format = h.Latest.leastFormat()
	head.parts = map[string]int{}
	if err := save(ctx, cluster, h.Latest, head); err != nil {
		return fmt.Errorf("record revision %d of %s: %w", head.Number, head.Release, err)
	}
	if len(earlier.parts) == 1 && earlier.parts[earlier.Namespace] == 1 {
		return nil // The head was the only part, so the earlier save has left nothing behind.
	}
	return Trim(ctx, cluster, append(slices.Clone(h.Heads[:len(h.Heads)-1]), h.Latest.Head), nil)
}
