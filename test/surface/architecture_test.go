package surface

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// A package is listed by its whole path, or by its name in the row of a folder above it.
func TestTheArchitectureListsEveryPackage(t *testing.T) {
	page, err := os.ReadFile(root + "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, importPath := range goList(t, "./...") {
		name := strings.TrimPrefix(importPath, module)
		ways := []string{"`" + name + "`"}
		for above := path.Dir(name); above != "."; above = path.Dir(above) {
			ways = append(ways, "`"+above+"`.*`"+path.Base(name)+"`")
		}
		if !regexp.MustCompile(`(?m)^\|.*(` + strings.Join(ways, "|") + ")").Match(page) {
			t.Errorf("docs/architecture.md does not list %s", name)
		}
	}
}
