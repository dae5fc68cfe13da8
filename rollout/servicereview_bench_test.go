package rollout

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

// indexedView answers from maps, as a mirror does.
type indexedView struct {
	stillView
	services []mirror.Object
	byApp    map[string]mirror.Selection
}

func (v indexedView) Selection(_ string, selector map[string]string) mirror.Selection {
	return v.byApp[selector["app"]]
}

func (v indexedView) List(schema.GroupKind, string) []mirror.Object { return v.services }

// BenchmarkServiceReview gives each Service five pods. The time should grow in step with the Services.
func BenchmarkServiceReview(b *testing.B) {
	for _, size := range []int{100, 1000} {
		view := indexedView{byApp: map[string]mirror.Selection{}}
		r := &review{inRun: map[manifest.ID]bool{}, baseline: &baseline{services: map[string]mirror.ServicePods{}}}
		for i := range size {
			name := fmt.Sprint("app", i)
			service := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{"name": name},
				"spec": map[string]any{"selector": map[string]any{"app": name}, "ports": []any{map[string]any{"targetPort": "http"}}},
			}}
			var selection mirror.Selection
			for range 5 {
				selection.Pods = append(selection.Pods, podWith(name, "app="+name, "http"))
			}
			view.services, view.byApp[name] = append(view.services, service), selection
			r.inRun[manifest.IDOf(service)] = true
			r.baseline.services[name] = mirror.ServicePods{Service: service, Pods: selection.Pods}
		}
		r.view = view
		r.Unresolved = map[manifest.ID]bool{{Name: "other"}: true} // This has the review look at all Services.
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if failures := r.failures(); len(failures) > 0 {
					b.Fatal(failures[0].Message)
				}
			}
		})
	}
}
