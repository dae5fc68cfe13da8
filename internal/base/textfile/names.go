package textfile

import "path/filepath"

// IsManifest reports whether a file in a folder of manifests is one of them. SOPS's own configuration is not.
func IsManifest(name string) bool {
	extension := filepath.Ext(name)
	return (extension == ".yaml" || extension == ".yml" || extension == ".json") && name != ".sops.yaml"
}
