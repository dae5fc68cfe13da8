package deploy

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// The engine refuses an object that another release owns. It finds that only in the release's turn, when others have been
// written, and not at all in a dry run, where no release has created the object.

const overlapAdvice = "an object can belong to only one release"

// checkOverlap finds an object that is in the manifests of two releases, before anything is written.
func (p *Plan) checkOverlap() error {
	var mistakes manifest.Errors
	owners := map[manifest.ID]string{}
	for _, s := range p.steps {
		for _, object := range s.input.Objects {
			id := object.ID()
			if id.Name == "" || ownership.IsHook(object) {
				continue
			}
			id.Namespace = cmp.Or(id.Namespace, s.Namespace)
			if owner, isOwned := owners[id]; isOwned && owner != s.Name {
				mistakes = append(mistakes, object.ErrorAt("", fmt.Sprintf("it is in the releases %s and %s; %s", owner, s.Name, overlapAdvice)))
			} else {
				owners[id] = s.Name
			}
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	return nil
}

// writers has the release that wrote each object on one cluster. It finds what checkOverlap cannot know: the objects of
// charts, and which kinds have no namespace.
type writers struct {
	mu sync.Mutex
	of map[manifest.ID]string
}

// note returns an error if another release has written one of the outcome's objects, or would.
func (w *writers) note(o Outcome) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.of == nil {
		w.of = map[manifest.ID]string{}
	}
	for _, object := range o.Result.Objects {
		// Releases may share a namespace that they create, and the CRDs of a chart's crds/ folder.
		kind := object.ID.GroupKind()
		mayBeShared := object.Hook != "" || kind == kinds.Namespace || kind == kinds.CustomResourceDefinition
		if mayBeShared || object.Action != rollout.Created && object.Action != rollout.Configured {
			continue
		}
		if other, isWritten := w.of[object.ID]; !isWritten {
			w.of[object.ID] = o.Release
		} else if err == nil {
			err = op.NewError(op.Invalid, fmt.Sprintf("%s is also in the release %s; %s", object.ID.Short(), other, overlapAdvice))
		}
	}
	return err
}
