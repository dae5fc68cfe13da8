// Package inputerror collects mistakes in the user's manifests. Other errors stop a run at once, but these are
// gathered, so that one run reports them all.
package inputerror

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/manifest"
)

// Collect appends the input errors in err to all, and returns err only if it is of another kind.
func Collect(all *manifest.Errors, err error) error {
	var more manifest.Errors
	if errors.As(err, &more) {
		*all = append(*all, more...)
		return nil
	}
	return err
}

// Join returns the input errors in the order of their files and lines, or nil if there are none.
func Join(lists ...manifest.Errors) error {
	all := slices.Concat(lists...)
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b *manifest.Error) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return all
}
