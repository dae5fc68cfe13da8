package sops

import "errors"

// ErrMissingKey means that a file could not be decrypted for want of its key.
var ErrMissingKey = errors.New("the key of an encrypted file is missing")

// missingKeyError is an [ErrMissingKey] that keeps its own words.
type missingKeyError struct{ error }

func (e missingKeyError) Unwrap() []error { return []error{e.error, ErrMissingKey} }

// Explain makes the error of reading an input an [ErrMissingKey] too, if a file lacked its key. The Decrypter's own error
// does not keep its type on the way through Kustomize, or another process.
func (d *Decrypter) Explain(err error) error {
	if err != nil && d.lackedKey.Load() {
		return missingKeyError{err}
	}
	return err
}
