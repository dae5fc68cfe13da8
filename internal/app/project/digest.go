package project

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Digest identifies what a release is made from: its files as they are stored, and its options. It needs no key and no
// network, and does not depend on where the folder is.
func Digest(release Release) (string, error) {
	in := release.Input
	options := release.ReleaseOptions
	options.Message, options.Commit = "", ""
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{release.Namespace, in, options}); err != nil {
		return "", err
	}
	for _, top := range slices.Concat(in.Files, in.Values, []string{in.Kustomize, in.Chart}) {
		path := in.paths(top)[0]
		if _, err := os.Stat(path); top == "" || top == in.Chart && err != nil {
			continue
		}
		err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(name)
			_, _ = fmt.Fprintf(hash, "%q %x\n", name[len(path):], sha256.Sum256(data))
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}
