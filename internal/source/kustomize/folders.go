package kustomize

import (
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// Folders returns a kustomization's folder, and those of its bases and components on this machine. All the files that
// it reads are in them. What cannot be read is passed over, since [Build] reports it.
func Folders(dir string) []string {
	var folders []string
	var visit func(dir string)
	visit = func(dir string) {
		dir, err := filepath.EvalSymlinks(dir)
		if err == nil {
			dir, err = filepath.Abs(dir)
		}
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() || slices.Contains(folders, dir) {
			return
		}
		folders = append(folders, dir)
		for _, name := range konfig.RecognizedKustomizationFileNames() {
			var k types.Kustomization
			if text, err := smallfile.Read(filepath.Join(dir, name)); err == nil && k.Unmarshal(text) == nil {
				k.FixKustomization()
				for _, entry := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers) {
					visit(filepath.Join(dir, entry))
				}
			}
		}
	}
	visit(dir)
	return folders
}
