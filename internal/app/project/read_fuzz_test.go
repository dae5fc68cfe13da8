package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

// FuzzRead holds that a file gives either errors, or valid releases that come after their needs and stay in the root.
func FuzzRead(f *testing.F) {
	for text := range mistakes {
		f.Add(text)
	}
	for _, text := range append(manualExamples(f), manyReleases(3, 2)) {
		f.Add(text)
	}
	root, err := os.OpenRoot(exampleFolder(f))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = root.Close() })
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parse(folder{root: root}, FileName, []byte(text))
		if err != nil {
			if listed, _ := errors.AsType[manifest.Errors](err); len(listed) == 0 {
				t.Fatalf("%v is no input error", err)
			}
			return
		}
		for _, environment := range p.Environments {
			var before []string
			for _, r := range environment.Releases {
				if err := r.Validate(); err != nil {
					t.Errorf("%s: %v", r.Name, err)
				}
				if slices.ContainsFunc(r.Needs, func(need string) bool { return !slices.Contains(before, need) }) {
					t.Errorf("%s needs %q, and comes after only %q", r.Name, r.Needs, before)
				}
				before = append(before, r.Name)
				for _, path := range slices.Concat(r.Input.Files, r.Input.Values, []string{r.Input.Kustomize}) {
					if path != "" && (!filepath.IsLocal(path) || strings.Contains(path, "://")) {
						t.Errorf("%s reads %q", r.Name, path)
					}
				}
			}
		}
	})
}
