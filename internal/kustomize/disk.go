package kustomize

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/landfall-dev/landfall/manifest"
)

// maxInputBytes is package manifest's limit on all input.
const maxInputBytes = 128 << 20

// limitedDisk holds what kustomize reads to the limits on input. Kustomize has none, and expands every alias.
type limitedDisk struct {
	filesys.FileSystem
	size int64
	// refusal is kept because kustomize passes over some errors, and rewords the rest.
	refusal error
}

func (d *limitedDisk) ReadFile(path string) ([]byte, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxInputBytes-d.size+1))
	if err != nil {
		return nil, err
	}
	if d.size += int64(len(data)); d.size > maxInputBytes {
		d.refusal = fmt.Errorf("%s: the input is larger than the limit of %d MiB", path, maxInputBytes>>20)
		return nil, d.refusal
	}
	// Other faults are for kustomize to judge: the file may be a patch, or no YAML at all.
	_, err = manifest.Parse(path, data)
	faults, _ := errors.AsType[manifest.Errors](err)
	for _, fault := range faults {
		if strings.Contains(fault.Message, " than the limit of ") {
			d.refusal = fmt.Errorf("%s: %s", path, fault.Message)
			return nil, d.refusal
		}
	}
	return data, nil
}
