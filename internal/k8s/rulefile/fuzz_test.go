package rulefile_test

import (
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/rulefile"
)

// Whatever Parse accepts compiles, so that no error comes later without its line.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, inUTF16(clean), "rules: [&a {<<: *a, kind: A, healthy: ! true}]", `{"rules": [{}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rules, err := rulefile.Parse("r.yaml", data)
		if err != nil {
			return
		}
		if _, err := health.CompileRules(rules); err != nil || len(rules) == 0 {
			t.Errorf("%d rules were accepted, and then: %v", len(rules), err)
		}
	})
}
