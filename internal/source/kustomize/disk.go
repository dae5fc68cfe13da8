package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/manifest"
)

// maxInputBytes is package manifest's limit on all input.
const maxInputBytes = 128 << 20

// limitedDisk holds what kustomize reads to the limits on input. Kustomize has none, and expands every alias.
type limitedDisk struct {
	filesys.FileSystem
	open func(path string) (io.ReadCloser, error)
	// scope decrypts. It is nil if what open gives is plain already.
	scope *filescope.Scope
	size  int64
	// refusal is kept because kustomize passes over some errors, and rewords the rest.
	refusal error
}

func (d *limitedDisk) ReadFile(path string) ([]byte, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	file, err := d.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return d.read(path, file)
}

// read counts a file or a download towards the limits.
func (d *limitedDisk) read(path string, source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxInputBytes-d.size+1))
	if err != nil {
		return nil, err
	}
	d.size += int64(len(data))
	if d.size > maxInputBytes {
		d.refusal = fmt.Errorf("%s: the input is larger than the limit of %d MiB", path, maxInputBytes>>20)
		return nil, d.refusal
	}
	data, d.refusal = d.decrypted(path, data)
	if d.refusal != nil {
		return nil, d.refusal
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	d.refusal = checkLimits(path, data, isKustomization)
	if d.refusal != nil {
		return nil, d.refusal
	}
	return data, nil
}

func (d *limitedDisk) decrypted(path string, data []byte) ([]byte, error) {
	if d.scope == nil || !ciphertext.IsMentioned(string(data)) {
		return data, nil
	}
	// Kustomize makes every path absolute.
	if here, err := d.scope.Resolve("."); err == nil {
		path = strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	plain, err := d.scope.Content(path, string(data))
	if _, isPlaced := errors.AsType[*manifest.Error](err); err != nil && !isPlaced {
		err = &manifest.Error{File: path, Message: err.Error()}
	}
	return []byte(plain), err
}

// checkLimits returns an error only for a limit that the text passes. Other input errors are left for kustomize to
// judge, because the text may be a patch, or no YAML at all.
func checkLimits(path string, text []byte, isKustomization bool) error {
	_, err := manifest.Parse(path, text)
	inputErrors, _ := errors.AsType[manifest.Errors](err)
	for _, inputErr := range inputErrors {
		if strings.Contains(inputErr.Message, " than the limit of ") {
			return fmt.Errorf("%s: %s", path, inputErr.Message)
		}
	}
	if !isKustomization && !bytes.Contains(text, []byte(konfig.BuiltinPluginApiVersion)) {
		return nil
	}
	// A kustomization and a built-in transformer hold patches and further transformers as strings.
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return nil
		}
		if !isKustomization && !isTransformer(&document) {
			continue
		}
		if err := checkInline(path, &document); err != nil {
			return err
		}
	}
}

func isTransformer(document *yaml.Node) bool {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
	}
	return document.Decode(&head) == nil && head.APIVersion == konfig.BuiltinPluginApiVersion
}

func checkInline(path string, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && strings.ContainsAny(node.Value, ":[") {
		return checkLimits(path, []byte(node.Value), false)
	}
	for _, child := range node.Content {
		if err := checkInline(path, child); err != nil {
			return err
		}
	}
	return nil
}
