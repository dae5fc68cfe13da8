package filescope

import (
	"errors"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// Decrypter gives the plain text of an encrypted file, and any other text as it is.
type Decrypter interface {
	// Documents returns YAML in which every value is on the line that it has in the file.
	Documents(name, text string) (string, error)
	// Content returns the file in the format that it had before it was encrypted.
	Content(name, text string) (string, error)
}

// ErrEncrypted is an encrypted file in a scope that has no decrypter.
var ErrEncrypted = errors.New("it is encrypted with SOPS, and this reader cannot decrypt it")

// Documents is [textfile.Decode] for a file of YAML or JSON. Without a decrypter, the parser must refuse ciphertext.
func (s *Scope) Documents(name, raw string) (text string, damaged bool, err error) {
	text, damaged, err = s.decode(raw)
	if err != nil || s.Decrypter == nil || !ciphertext.IsMentioned(text) {
		return text, damaged, err
	}
	plain, err := s.Decrypter.Documents(name, text)
	if err != nil || plain == text {
		return text, damaged, err
	}
	// A file that was encrypted whole has shown neither its encoding nor its structure.
	return s.decode(plain)
}

func (s *Scope) decode(raw string) (text string, damaged bool, err error) {
	text, damaged, err = textfile.Decode(raw)
	if err == nil {
		err = s.Weigh(text)
	}
	return text, damaged, err
}

// Content prepares the text of a file that is not parsed here.
func (s *Scope) Content(name, text string) (string, error) {
	switch {
	case s.Decrypter == nil && ciphertext.IsFile(text):
		return "", ErrEncrypted
	case s.Decrypter == nil || !ciphertext.IsMentioned(text):
		return text, nil
	}
	if err := s.Weigh(text); err != nil {
		return "", err
	}
	return s.Decrypter.Content(name, text)
}
