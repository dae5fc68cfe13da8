package console

import (
	"cmp"
	"encoding/json"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/manifest"
)

type diffView struct {
	graph.ObjectDiff
	Lines  []objectdiff.Line
	Folded bool
	IsHook bool
}

const mostOpenDiffs = 10

// showDiffs makes each diff again from its sides, without the secrets that only this page knows.
func (v *visit) showDiffs(diffs []graph.ObjectDiff, sides objectdiff.Sides) ([]diffView, error) {
	var views []diffView
	for i, diff := range diffs {
		hide, err := v.concealerFor(diff.Object.Namespace)
		if err != nil {
			return nil, err
		}
		before, after := sides.Of(diff.Object, diff.Diff)
		text, err := objectdiff.Unified(hide.Copies(before), hide.Copies(after), "before", "after")
		if err != nil {
			return nil, err
		}
		lines := objectdiff.Narrow(objectdiff.Parse(cmp.Or(text, "only redacted values differ")))
		views = append(views, diffView{ObjectDiff: diff, Lines: lines, Folded: i >= mostOpenDiffs})
	}
	return views, nil
}

// valueChange shows how one field differs: by its two values if they are short, and otherwise by a diff.
type valueChange struct {
	Old, New string
	Lines    []objectdiff.Line
}

func (c concealer) change(id manifest.ID, keys []string, before, after json.RawMessage) valueChange {
	before, after = c.field(id, keys, before), c.field(id, keys, after)
	if lines := objectdiff.Values(before, after); lines != nil {
		return valueChange{Lines: lines}
	}
	return valueChange{Old: string(before), New: string(after)}
}
