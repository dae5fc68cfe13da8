package mirror

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/routing"
)

func TestTheLabelIndexFindsWhatAScanWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someLabels := func() map[string]string {
		labels := map[string]string{}
		for range 1 + random.IntN(3) {
			labels[fmt.Sprint(random.IntN(3))] = []string{"", "a"}[random.IntN(2)]
		}
		return labels
	}
	var index labelIndex
	pods := map[string]Object{}
	for range 2000 {
		name := fmt.Sprint(random.IntN(30))
		if old := pods[name]; old != nil {
			index.remove(old)
		}
		meta := metav1.ObjectMeta{Name: name, UID: types.UID(name), Namespace: fmt.Sprint(random.IntN(2)), Labels: someLabels()}
		pods[name] = &corev1.Pod{ObjectMeta: meta}
		index.add(pods[name])

		selector := someLabels()
		want := sorted(pods, func(pod Object) bool { return pod.GetNamespace() == "0" && routing.Matches(selector, pod.GetLabels()) })
		if got := index.matching("0", selector); !slices.Equal(got, want) {
			t.Fatalf("%v matches %d pods, want %d", selector, len(got), len(want))
		}
	}
}

// BenchmarkSelection finds the pods of 1,000 Services among 5,000, which all share one label.
func BenchmarkSelection(b *testing.B) {
	m := &Mirror{}
	labels := func(i int) map[string]string {
		return map[string]string{"part-of": "shop", "app": fmt.Sprint(i % 1000)}
	}
	for i := range 5000 {
		m.labeled.add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(i)), Labels: labels(i)}})
	}
	for b.Loop() {
		for i := range 1000 {
			if pods := m.Selection("", labels(i)).Pods; len(pods) != 5 {
				b.Fatalf("got %d pods", len(pods))
			}
		}
	}
}
