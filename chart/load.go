package chart

import (
	"context"
	"errors"
	"fmt"
	"os"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/kube"
)

// find returns the chart that a reference names, with all of its dependencies.
func find(ctx context.Context, reference string, _ Source) (*helmchart.Chart, error) {
	info, err := os.Stat(reference)
	if err != nil {
		return nil, badSource("chart %s: %w", reference, errors.Unwrap(err))
	}
	if info.IsDir() {
		return loadFolder(ctx, reference)
	}
	archive, err := os.ReadFile(reference)
	if err != nil {
		return nil, badSource("%w", err)
	}
	return unpack(archive)
}

// sourceError is a mistake in how a chart was named, or in its files.
type sourceError struct{ error }

func (e sourceError) Is(target error) bool { return target == kube.ErrInvalid }
func (e sourceError) Unwrap() error        { return e.error }

func badSource(format string, args ...any) error { return sourceError{fmt.Errorf(format, args...)} }
