package console

import (
	"strconv"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// rollbackView is the plan of a rollback against the live objects.
type rollbackView struct {
	*engine.Preview
	Diffs       []diffView
	Warnings    []string
	Kept, Hooks []rollout.ObjectResult
	// Deleted are the Jobs that go before the prune.
	Deleted []string
}

func rollbackURL(found job.Job, release string) string {
	return link("/actions/rollback", "namespace", found.Namespace, "release", release, "revision", strconv.Itoa(found.Revision))
}

// previewRollback pins the revision's number in the form's URL, since the previous revision is another after a deploy.
func (v *visit) previewRollback(view *confirmView) (_ *rollbackView, err error) {
	cluster := v.caller.Cluster.InNamespace(view.Namespace)
	if view.Revision == 0 {
		view.Revision, err = release.Previous(v.ctx, cluster, view.Release)
		if err != nil {
			return nil, err
		}
		view.URL = v.here("revision", strconv.Itoa(view.Revision))
	}
	ctx, sides := objectdiff.KeepSides(v.ctx)
	preview, err := op.Rollback{Release: view.Release, Revision: view.Revision}.Preview(ctx, cluster)
	if err != nil {
		return nil, err
	}
	hide, err := v.concealerFor(view.Namespace)
	if err != nil {
		return nil, err
	}
	shown := &rollbackView{Preview: preview, Warnings: hide.lines(preview.Result.Warnings)}
	for _, object := range preview.Result.Objects {
		if object.Hook != "" {
			shown.Hooks = append(shown.Hooks, object)
		} else if object.Action == rollout.Kept {
			shown.Kept = append(shown.Kept, object)
		}
	}
	for _, effect := range preview.Effects {
		if effect.Action == rollout.Deleted {
			shown.Deleted = append(shown.Deleted, effect.ID.Short())
		}
	}
	shown.Diffs, err = v.showDiffs(diffsOf(preview), sides)
	return shown, err
}

// diffsOf leaves out the hooks, and the objects of which only the field managers change.
func diffsOf(preview *engine.Preview) (diffs []graph.ObjectDiff) {
	types := map[rollout.Action]graph.ChangeType{
		rollout.Created: graph.Added, rollout.Configured: graph.Changed, rollout.Pruned: graph.Removed, rollout.Recreated: "recreated",
	}
	overwrites := map[manifest.ID]bool{}
	for _, effect := range preview.Effects {
		overwrites[effect.ID] = overwrites[effect.ID] || effect.Loss != ""
	}
	for _, change := range preview.Changes {
		if change.Hook == "" && (change.Diff != "" || overwrites[change.ID]) {
			diffs = append(diffs, graph.ObjectDiff{Object: change.ID, Type: types[change.Action], Diff: change.Diff})
		}
	}
	return diffs
}
