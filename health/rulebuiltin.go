package health

import (
	"embed"
	"fmt"
	"io/fs"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

//go:embed rules/*.yaml
var ruleFiles embed.FS

// builtInRules reads the files when the first custom resource is judged, and compiles a rule when it is first used.
// The files are part of the program and a test compiles them all, so an error in one is a bug.
var builtInRules = sync.OnceValue(func() map[schema.GroupKind]func() *compiledRule {
	rules := map[schema.GroupKind]func() *compiledRule{}
	names, _ := fs.Glob(ruleFiles, "rules/*.yaml")
	for _, name := range names {
		data, _ := ruleFiles.ReadFile(name)
		var file struct{ Rules []Rule }
		if err := yaml.Unmarshal(data, &file); err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
		for _, rule := range file.Rules {
			rules[schema.ParseGroupKind(rule.Kind)] = sync.OnceValue(func() *compiledRule {
				compiled, err := compileRule(rule)
				if err != nil {
					panic(fmt.Sprintf("%s: %v", name, err))
				}
				compiled.builtIn = true
				return compiled
			})
		}
	}
	return rules
})

// builtInRule returns nil if Landfall has no rule for the kind.
func builtInRule(kind schema.GroupKind) *compiledRule {
	if !IsCustom(kind) {
		return nil
	}
	if compile, found := kinds.Closest(builtInRules(), kind); found {
		return compile()
	}
	return nil
}
