package graph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Comparison is how two revisions of a release differ.
type Comparison struct {
	From    Revision     `json:"from"`
	To      Revision     `json:"to"`
	Objects []ObjectDiff `json:"objects"`
	Hooks   []ObjectDiff `json:"hooks"`
	Values  []ValueDiff  `json:"values"`
	// Warnings say what could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// Differs reports whether the revisions differ in their objects, hooks, values or chart. Who made them does not count.
func (c *Comparison) Differs() bool {
	return len(c.Objects)+len(c.Hooks)+len(c.Values) > 0 || c.From.Chart != c.To.Chart
}

// ObjectDiff is how one object differs between two revisions.
type ObjectDiff struct {
	Object manifest.ID `json:"object"`
	Type   ChangeType  `json:"type"`
	// Diff is a unified diff of its YAML. Of a Secret it shows only which keys differ.
	Diff string `json:"diff"`
}

// ValueDiff names one of the values given for a chart that differs. A list counts as one value.
type ValueDiff struct {
	// Key is as --set takes it, such as image.tag.
	Key  string     `json:"key"`
	Type ChangeType `json:"type"`
}

// Diff returns the objects that differ between two revisions of a release. Revision 0 is the newest.
func Diff(ctx context.Context, cluster *kube.Cluster, ref Ref, from, to int) ([]ObjectDiff, error) {
	comparison, err := Compare(ctx, cluster, ref, from, to)
	if err != nil {
		return nil, err
	}
	return comparison.Objects, nil
}

// Compare is [Diff] with the hooks, the chart and the keys of its values. It reads only the two records.
func Compare(ctx context.Context, cluster *kube.Cluster, ref Ref, from, to int) (*Comparison, error) {
	revisions, secrets, err := readRevisions(ctx, cluster, ref, from, to)
	if err != nil {
		return nil, err
	}
	before, after := revisions[0], revisions[1]
	c := &Comparison{
		From: before.Revision, To: after.Revision, Warnings: slices.Concat(before.warnings, after.warnings),
		Values: diffValues([]ValueDiff{}, "", before.givenValues(), after.givenValues()),
	}
	labels := [2]string{revisionLabel(from), revisionLabel(to)}
	c.Objects, err = diffMembers(ctx, secrets.concealer(), labels, before.manifest(), after.manifest())
	if err != nil {
		return nil, err
	}
	c.Hooks, err = diffMembers(ctx, secrets.concealer(), labels, before.hookObjects, after.hookObjects)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func revisionLabel(number int) string {
	if number == 0 {
		return "newest revision"
	}
	return fmt.Sprint("revision ", number)
}

func diffMembers(ctx context.Context, hide conceal.Concealer, labels [2]string, sides ...[]member) ([]ObjectDiff, error) {
	// Hooks may share an ID, and are then paired in their order.
	type occurrence struct {
		id    manifest.ID
		count int
	}
	var order []occurrence
	pairs := map[occurrence]*[2]*unstructured.Unstructured{}
	for side, members := range slices.Backward(sides) {
		counts := map[manifest.ID]int{}
		for _, m := range members {
			counts[m.id]++
			key := occurrence{m.id, counts[m.id]}
			if pairs[key] == nil {
				order = append(order, key)
				pairs[key] = &[2]*unstructured.Unstructured{}
			}
			pairs[key][side] = m.recorded()
		}
	}
	diffs := []ObjectDiff{}
	for _, key := range order {
		before, after := pairs[key][0], pairs[key][1]
		if reflect.DeepEqual(before, after) {
			continue
		}
		before, after = hide.Copies(before), hide.Copies(after)
		text, err := objectdiff.Unified(before, after, labels[0], labels[1])
		if err != nil {
			return nil, fmt.Errorf("compare %s: %w", key.id.Short(), err)
		}
		text = cmp.Or(text, " only redacted values differ\n")
		objectdiff.NoteSides(ctx, key.id, text, before, after)
		diffs = append(diffs, ObjectDiff{Object: key.id, Type: changeType(before != nil, after != nil), Diff: text})
	}
	return diffs, nil
}

// diffValues appends the keys under a prefix that differ, in order.
func diffValues(diffs []ValueDiff, prefix string, before, after map[string]any) []ValueDiff {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		path := prefix + strings.ReplaceAll(key, ".", `\.`)
		earlier, was := before[key]
		later, is := after[key]
		earlierMap, wasMap := earlier.(map[string]any)
		laterMap, isMap := later.(map[string]any)
		switch {
		case (wasMap || !was) && (isMap || !is) && len(earlierMap)+len(laterMap) > 0:
			diffs = diffValues(diffs, path+".", earlierMap, laterMap)
		case was != is || helmvalues.Canonical(earlier) != helmvalues.Canonical(later):
			diffs = append(diffs, ValueDiff{Key: path, Type: changeType(was, is)})
		}
	}
	return diffs
}
