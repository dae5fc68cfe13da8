package ownership

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Overlay predicts a server-side apply without the kind's schema. ours holds the fields of the applying manager, and
// theirs those of all others. The result is live with desired laid over it. A field that desired lacks is removed if
// it is only ours. The two sets also show which maps and lists are merged item by item. No argument is changed.
func Overlay(live, desired map[string]any, ours, theirs *fieldpath.Set) map[string]any {
	result := maps.Clone(desired)
	if result == nil {
		result = map[string]any{}
	}
	for name, current := range live {
		wanted, isWanted := desired[name]
		if merged, stays := overlayChild(current, wanted, isWanted, fieldpath.PathElement{FieldName: &name}, ours, theirs); stays {
			result[name] = merged
		}
	}
	return result
}

func overlayChild(live, desired any, isDesired bool, step fieldpath.PathElement, ours, theirs *fieldpath.Set) (result any, stays bool) {
	oursBelow, theirsBelow := ours.WithPrefix(step), theirs.WithPrefix(step)
	if !isDesired && ours.Members.Has(step) && !theirs.Members.Has(step) && theirsBelow.Empty() {
		return nil, false
	}
	if atomic := oursBelow.Empty() && theirsBelow.Empty(); !atomic {
		switch current := live.(type) {
		case map[string]any:
			wanted, _ := desired.(map[string]any)
			return Overlay(current, wanted, oursBelow, theirsBelow), true
		case []any:
			wanted, _ := desired.([]any)
			return overlayList(current, wanted, oursBelow, theirsBelow), true
		}
	}
	if isDesired {
		return desired, true
	}
	return live, true
}

func overlayList(live, desired []any, ours, theirs *fieldpath.Set) []any {
	var steps []fieldpath.PathElement
	for _, set := range []*fieldpath.Set{ours, theirs} {
		steps = slices.AppendSeq(slices.AppendSeq(steps, set.Members.All()), set.Children.All())
	}
	result := slices.Clone(desired)
	for _, current := range live {
		i := slices.IndexFunc(steps, func(step fieldpath.PathElement) bool { return isItem(current, step) })
		if i < 0 {
			continue
		}
		at := slices.IndexFunc(desired, func(wanted any) bool { return isItem(wanted, steps[i]) })
		if at >= 0 {
			result[at], _ = overlayChild(current, desired[at], true, steps[i], ours, theirs)
		} else if merged, stays := overlayChild(current, nil, false, steps[i], ours, theirs); stays {
			result = append(result, merged)
		}
	}
	return result
}

// isItem reports whether a step names a list's item. A key that the item lacks is one that the server defaults.
func isItem(item any, step fieldpath.PathElement) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(item))
	}
	fields, ok := item.(map[string]any)
	if !ok || step.Key == nil {
		return false
	}
	matched := false
	for _, key := range *step.Key {
		if own, has := fields[key.Name]; has {
			if !value.Equals(key.Value, value.NewValueInterface(own)) {
				return false
			}
			matched = true
		}
	}
	return matched
}
