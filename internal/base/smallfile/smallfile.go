// Package smallfile reads the files that are never large, such as a config file, a credential or a patch,
// so that a wrong path or an endless stream cannot exhaust memory.
package smallfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxBytes is the limit on one file, which docs/input.md states.
const maxBytes = 4 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)

// Read is os.ReadFile, held to the limit.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := ReadAll(file)
	if err == errTooLarge {
		err = &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// ReadAll is io.ReadAll, held to the limit.
func ReadAll(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxBytes+1))
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	return data, err
}
