package manifest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/manifest"
)

func TestRedactorKnowsAValueAsYAMLWritesIt(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	gaps := []string{" ", " ", " ", " ", "  ", "' ", `" `, ": ", " # ", "\t", "é "}
	for range 300 {
		value := "hush"
		for i := range 2 + random.IntN(40) {
			value += fmt.Sprint(gaps[random.IntN(1+random.IntN(len(gaps)))], "hush", i)
		}
		var redactor manifest.Redactor
		redactor.Add(secretWith("stringData", value))
		written, err := yaml.Marshal(map[string]any{"a": map[string]any{strings.Repeat("k", 1+random.IntN(70)): value, "z": "public"}})
		got := redactor.Text(string(written))
		if err != nil || strings.Contains(got, "hush") || !strings.HasSuffix(got, "\n  z: public\n") {
			t.Fatalf("%s\nbecame\n%s\n%v", written, got, err)
		}
	}
}
