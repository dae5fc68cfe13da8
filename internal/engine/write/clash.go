package write

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
)

var listIndex = regexp.MustCompile(`\[[^]]*]`)

// resolveClash deals with a valid file that the server rejects because of fields that someone else added, such as an
// env value beside the file's valueFrom, or a second probe handler. It finds, by dry runs, a smallest set of such
// fields without which the object is valid, and marks them for removal. If there is none, it returns the rejection.
func (w *Writer) resolveClash(ctx context.Context, t *Task, rejection error) (*plan.Live, error) {
	causes := apierror.Causes(rejection)
	onlyImmutable := !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool { return !apierror.IsImmutable(cause) })
	if t.Live == nil || t.Live.Raw == nil || onlyImmutable {
		return nil, rejection
	}
	wanted, err := plan.Decode(t.Manifest)
	if err != nil {
		return nil, err
	}
	_, others := t.Managers()
	others = slices.DeleteFunc(others, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" })
	theirs := ownership.Fields(others...)

	planned := t.Takeover
	var valid *plan.Live
	passesWithout := func(paths []fieldpath.Path) (bool, error) {
		t.Takeover = planned.Removing(ownership.Within(theirs, paths))
		result, err := w.dryRunTakeover(ctx, t)
		t.Takeover = planned
		if err != nil && apierror.IsAboutTheObject(err) {
			return false, nil
		}
		valid = result
		return err == nil, err
	}
	// The fields nearest to what the server complains of are tried first, since the object may need the others.
	var clashing []fieldpath.Path
	for _, paths := range byNearness(ownership.Beyond(theirs, wanted.Object), causes) {
		clashing = append(clashing, paths...)
		passes, err := passesWithout(clashing)
		if err != nil {
			return nil, err
		}
		if passes {
			break
		}
	}
	if valid == nil {
		return nil, rejection
	}
	clashing, err = narrow(clashing, theirs, passesWithout)
	if err != nil {
		return nil, err
	}
	t.Takeover = planned.Removing(ownership.Within(theirs, clashing))
	for manager, list := range plan.FieldsByManager(others, clashing) {
		w.Warnf(t.ID, "removing %s, set by %q, which cannot stand beside the file's fields", list, manager)
	}
	return valid, nil
}

// byNearness groups the paths by how near they are to a rejected field, nearest first. It drops metadata and status.
func byNearness(paths []fieldpath.Path, rejected []metav1.StatusCause) [][]fieldpath.Path {
	byDepth := map[int][]fieldpath.Path{}
	for _, path := range paths {
		if top := *path[0].FieldName; top != "metadata" && top != "status" {
			depth := sharedDepth(path, rejected)
			byDepth[depth] = append(byDepth[depth], path)
		}
	}
	var groups [][]fieldpath.Path
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(byDepth))) {
		groups = append(groups, byDepth[depth])
	}
	return groups
}

// sharedDepth is how many field names a path has in common, from the top, with the nearest of the rejected fields.
func sharedDepth(path fieldpath.Path, rejected []metav1.StatusCause) int {
	var names []string
	for _, step := range path {
		if step.FieldName != nil {
			names = append(names, *step.FieldName)
		}
	}
	deepest := 0
	for _, cause := range rejected {
		other := strings.Split(listIndex.ReplaceAllString(cause.Field, ""), ".")
		depth := 0
		for depth < min(len(names), len(other)) && names[depth] == other[depth] {
			depth++
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// narrow shrinks a list of paths for as long as it passes. It drops a path, or takes one of its children in its place,
// such as one resource request of a container or one mount of a sidecar.
func narrow(paths []fieldpath.Path, fields *fieldpath.Set, passes func([]fieldpath.Path) (bool, error)) ([]fieldpath.Path, error) {
	for i := len(paths) - 1; i >= 0; i-- {
		var smaller [][]fieldpath.Path
		if len(paths) > 1 {
			smaller = append(smaller, slices.Delete(slices.Clone(paths), i, i+1))
		}
		for _, child := range ownership.Children(fields, paths[i]) {
			smaller = append(smaller, slices.Replace(slices.Clone(paths), i, i+1, child))
		}
		for _, candidate := range smaller {
			ok, err := passes(candidate)
			if err != nil {
				return nil, err
			}
			if ok {
				if len(candidate) == len(paths) {
					i++ // The child may have children of its own.
				}
				paths = candidate
				break
			}
		}
	}
	return paths, nil
}
