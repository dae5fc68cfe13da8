package graph

import (
	"encoding/json"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/base/valuecount"
)

// A decoded value takes up to 200 bytes, so the manifests of a small record can exhaust memory. Each record may decode
// ownContent. What it needs beyond that comes out of sharedContent, which the records of a listing share.
var (
	ownContent    = contentSize{values: 20_000, bytes: 1 << 20}
	sharedContent = contentSize{values: 2_000_000, bytes: 176 << 20}
)

type contentSize struct{ values, bytes int }

// contentBudget counts what has been decoded.
type contentBudget struct {
	mu    sync.Mutex
	spent contentSize
}

func (b *contentBudget) spend(size, limit contentSize) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	after := contentSize{b.spent.values + size.values, b.spent.bytes + size.bytes}
	if after.values > limit.values || after.bytes > limit.bytes {
		return false
	}
	b.spent = after
	return true
}

// contentDecoder decodes the manifests of one record.
type contentDecoder struct {
	own    contentBudget
	shared *contentBudget
	// skipped counts the manifests that were too large.
	skipped int
}

// decode returns nil for a manifest that is absent, damaged or beyond the budget.
func (d *contentDecoder) decode(manifest json.RawMessage) *unstructured.Unstructured {
	size := contentSize{values: valuecount.JSON(manifest), bytes: len(manifest)}
	if !d.own.spend(size, ownContent) && !d.shared.spend(size, sharedContent) {
		d.skipped++
		return nil
	}
	content := &unstructured.Unstructured{}
	if utiljson.Unmarshal(manifest, &content.Object) != nil || content.Object == nil {
		return nil
	}
	return content
}
