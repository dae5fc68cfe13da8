package podspec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

var expansion = regexp.MustCompile(`\$\(\w+\)`)

// environment follows the kubelet: a value expands the variables before it, and the last one with a name wins.
func environment(pod map[string]any) map[string]string {
	values := map[string]string{}
	for _, list := range keyedLists(kinds.Pod, pod) {
		for _, item := range list.items() {
			variable := item.(map[string]any)
			values[variable["name"].(string)] = expansion.ReplaceAllStringFunc(variable["value"].(string), func(reference string) string {
				if value, ok := values[reference[2:len(reference)-1]]; ok {
					return value
				}
				return reference
			})
		}
	}
	return values
}

func TestDroppingAndRestoringRepeatsKeepsTheEnvironment(t *testing.T) {
	kind, random, shortened := kinds.Pod, rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		var env []any
		for i := range 1 + random.IntN(6) {
			value := fmt.Sprint(i)
			if random.IntN(3) == 0 {
				value += fmt.Sprintf("$(V%d)", random.IntN(3))
			}
			env = append(env, map[string]any{"name": fmt.Sprint("V", random.IntN(3)), "value": value})
		}
		file := map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": "app", "env": env}}}}

		pod := runtime.DeepCopyJSON(file)
		if DropIdleRepeats(kind, pod); !maps.Equal(environment(pod), environment(file)) {
			t.Fatalf("%v became %v", file, pod)
		}
		if !reflect.DeepEqual(pod, file) {
			shortened++
		}
		if DropRepeats(kind, pod); len(Repeats(kind, pod)) > 0 {
			t.Fatalf("%v still has repeats", pod)
		}
		if RestoreRepeats(kind, pod, file); !reflect.DeepEqual(pod, file) {
			t.Fatalf("%v came back as %v", file, pod)
		}
	}
	if shortened == 0 {
		t.Error("no repeat was ever dropped")
	}
}
