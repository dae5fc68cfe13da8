package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHookNeedsOnlyAGenerateName(t *testing.T) {
	const job = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: migrate-, annotations: {%s: x}}\n"
	for annotation, isHook := range map[string]bool{
		"helm.sh/hook": true, "argocd.argoproj.io/hook": true, "landfall.dev/hook": true, "helm.sh/hook-weight": false,
	} {
		objects, err := Parse("f", []byte(strings.Repeat(fmt.Sprintf(job, annotation), 2)))
		if accepted := err == nil && len(objects) == 2 && Validate(objects) == nil; accepted != isHook {
			t.Errorf("%s: got %d objects and %v", annotation, len(objects), err)
		}
	}
}
