package chart

import (
	"errors"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/manifest"
)

// unusable places the error of a scope in a file.
func unusable(name string, err error) *manifest.Error {
	if placed, found := errors.AsType[*manifest.Error](err); found {
		return placed
	}
	return &manifest.Error{File: name, Message: err.Error()}
}

// checkDecrypted refuses a values file that nobody has decrypted.
func checkDecrypted(name string, values map[string]any) *manifest.Error {
	if _, found := ciphertext.Find(values); found {
		return &manifest.Error{File: name, Message: filescope.ErrEncrypted.Error()}
	}
	return nil
}

// checkNoCiphertext looks at the values from every source, since a template may hide ciphertext in base64.
func (r *rendering) checkNoCiphertext() error {
	path, found := ciphertext.Find(r.values)
	if !found {
		return nil
	}
	return manifest.Errors{r.errorAtValue(path, "is encrypted with SOPS; only a whole file that is given as values is decrypted")}
}
