package edit

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Preview is an object on either side of an edit's dry run. It reaches package rollout in the context, so that the public
// API need not have a place for it.
type Preview struct {
	// Before is nil if the edit would change nothing.
	Before, After *unstructured.Unstructured
}

type previewKey struct{}

// WithPreview returns a context for an edit, which then fills the preview in.
func WithPreview(ctx context.Context, preview *Preview) context.Context {
	return context.WithValue(ctx, previewKey{}, preview)
}

// TellPreview fills in the context's preview, if it has one.
func TellPreview(ctx context.Context, before, after *unstructured.Unstructured) {
	if preview, isWanted := ctx.Value(previewKey{}).(*Preview); isWanted {
		*preview = Preview{before, after}
	}
}
