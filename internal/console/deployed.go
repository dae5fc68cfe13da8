package console

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

const mostOpenImages = 3

// deployedView says what a release's latest revision holds, and where that came from.
type deployedView struct {
	graph.Revision
	// Standing says how far the revision has got, since one that failed or is under way may not be what runs.
	Standing                string
	FirstImages, MoreImages []string
	// Failure is the last revision that failed, unless the page's heading tells of it.
	Failure    *graph.HistoryEntry
	FailureURL string
}

// showDeployed leaves out what cannot be read. The graph warns of a record that is at fault.
func (v *visit) showDeployed(g *graph.Graph) *deployedView {
	if g.Number == 0 {
		return nil
	}
	view := &deployedView{Revision: g.Revision, Standing: "Last tried"}
	if g.UnderWay {
		view.Standing = "Being deployed"
	} else if record.Status(g.Status).Good() || g.Status == string(helm.Deployed) {
		view.Standing = "Deployed"
	}
	images := g.Images.List()
	if g.Tool == graph.Helm {
		images, _ = readRecords(v, g, "images", func(ctx context.Context, caller *access.Caller) ([]string, error) {
			stored, err := graph.Read(ctx, caller.Cluster, g.Ref(), graph.ReadOptions{Revision: g.Number})
			if err != nil {
				return nil, err
			}
			return imagesOf(stored.Objects), nil
		})
	}
	first := min(len(images), mostOpenImages)
	view.FirstImages, view.MoreImages = images[:first], images[first:]

	entries, _ := v.historyOf(g)
	for _, entry := range slices.Backward(entries) {
		if g.LastFailure == nil && slices.Contains([]string{string(record.Failed), string(record.Timeout), string(helm.Failed)}, entry.Status) {
			view.Failure, view.FailureURL = &entry, runURL(g, entry.Number)
			break
		}
	}
	return view
}

func imagesOf(objects []*unstructured.Unstructured) []string {
	var images []string
	for _, object := range objects {
		if path := podspec.SpecPath(object.GroupVersionKind().GroupKind()); path != nil {
			spec, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
			text, _ := json.Marshal(spec) // it was decoded from JSON
			images = append(images, podspec.Images(string(text))...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}
