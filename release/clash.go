package release

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
)

var listIndex = regexp.MustCompile(`\[[^]]*]`)

// resolveClash deals with a valid file that the server refuses because of fields that someone else added, such as an
// env value beside the file's valueFrom, or a second probe handler. It finds, by dry runs, a smallest set of such
// fields without which the object is valid, and marks them for removal. If there is none, it returns refusal.
func (r *run) resolveClash(ctx context.Context, it *item, refusal error) (*snapshot, error) {
	if it.live == nil || it.live.raw == nil || !slices.ContainsFunc(causes(refusal), func(cause metav1.StatusCause) bool { return !isImmutable(cause) }) {
		return nil, refusal
	}
	desired, err := decode(it.entry.Manifest)
	if err != nil {
		return nil, err
	}
	_, others := r.managers(it)
	others = slices.DeleteFunc(others, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" })
	theirs := ownership.Fields(others...)
	extra := slices.DeleteFunc(ownership.Beyond(theirs, desired.Object), func(path fieldpath.Path) bool {
		return *path[0].FieldName == "metadata" || *path[0].FieldName == "status"
	})
	byDistance := map[int][]fieldpath.Path{}
	for _, path := range extra {
		distance := -sharedDepth(path, causes(refusal))
		byDistance[distance] = append(byDistance[distance], path)
	}

	seized, takeover := it.seized, it.takeover
	var valid *snapshot
	passesWithout := func(paths []fieldpath.Path) (bool, error) {
		it.seized, it.takeover = seized, takeover
		it.seize(ownership.Within(theirs, paths))
		result, err := r.rehearseTakeover(ctx, it)
		if err != nil && isAboutTheObject(err) {
			return false, nil
		}
		valid = result
		return err == nil, err
	}
	// The fields nearest to what the server complains of are tried first, since the object may need the others.
	var clashing []fieldpath.Path
	for _, distance := range slices.Sorted(maps.Keys(byDistance)) {
		clashing = append(clashing, byDistance[distance]...)
		if passes, err := passesWithout(clashing); err != nil {
			return nil, err
		} else if passes {
			break
		}
	}
	if it.seized, it.takeover = seized, takeover; valid == nil {
		return nil, refusal
	}
	if clashing, err = narrow(clashing, theirs, passesWithout); err != nil {
		return nil, err
	}
	it.seized, it.takeover = seized, takeover
	it.seize(ownership.Within(theirs, clashing))
	r.warnOfRemoval(it, others, clashing, "removing %s, set by %q, which cannot stand beside the file's fields")
	return valid, nil
}

// narrow shrinks a list of paths for as long as it passes: it drops a path, or takes one of its children in its place,
// such as one request of a container's or one mount of a sidecar's.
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

// sharedDepth is how many field names a path has in common, from the top, with the nearest of the refused fields.
func sharedDepth(path fieldpath.Path, refused []metav1.StatusCause) int {
	var names []string
	for _, step := range path {
		if step.FieldName != nil {
			names = append(names, *step.FieldName)
		}
	}
	deepest := 0
	for _, cause := range refused {
		other, depth := strings.Split(listIndex.ReplaceAllString(cause.Field, ""), "."), 0
		for depth < min(len(names), len(other)) && names[depth] == other[depth] {
			depth++
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// warnOfRemoval takes a format with places for the paths and their manager.
func (r *run) warnOfRemoval(it *item, managers []metav1.ManagedFieldsEntry, paths []fieldpath.Path, format string) {
	for _, entry := range managers {
		var theirs []string
		for _, path := range paths {
			if !ownership.Within(ownership.Fields(entry), []fieldpath.Path{path}).Empty() {
				theirs = append(theirs, path.String())
			}
		}
		if len(theirs) > 0 {
			r.warn(it.id, format, listSome(theirs, "fields"), entry.Manager)
		}
	}
}
