package sops

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/base/valuecount"
	"github.com/landfall-dev/landfall/manifest"
)

// mostValues is package manifest's limit on one document.
const mostValues = 2_000_000

// Decrypter decrypts the files of one input, and remembers what was encrypted in them. It is safe for concurrent use.
// Its errors are [manifest.Error], and quote no plain value.
type Decrypter struct {
	Keys Keys

	lackedKey atomic.Bool
	mu        sync.Mutex
	secrets   map[string]bool
}

// Documents implements filescope.Decrypter.
func (d *Decrypter) Documents(name, text string) (string, error) {
	f, err := d.decrypt(name, text)
	switch {
	case f == nil:
		return text, err
	case f.format == formatBinary || f.format == formatDotenv:
		return f.content()
	}
	return f.onOwnLines(), nil
}

// Content implements filescope.Decrypter.
func (d *Decrypter) Content(name, text string) (string, error) {
	f, err := d.decrypt(name, text)
	if f == nil {
		return text, err
	}
	return f.content()
}

// Secrets returns the values that were encrypted and are to be kept out of all output, sorted.
func (d *Decrypter) Secrets() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.secrets))
}

// decrypt returns nil for a text that is not an encrypted file.
func (d *Decrypter) decrypt(name, text string) (*file, error) {
	if !ciphertext.IsMentioned(text) {
		return nil, nil
	}
	f, err := parse(name, text)
	if f != nil {
		err = f.decrypt(d.Keys, name == "stdin")
	}
	if errors.Is(err, ErrMissingKey) {
		d.lackedKey.Store(true)
	}
	if err != nil {
		failure, hasLine := errors.AsType[*manifest.Error](err)
		if !hasLine {
			failure = &manifest.Error{Message: err.Error()}
		}
		failure.File = name
		return nil, failure
	}
	if f == nil {
		return nil, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.secrets == nil {
		d.secrets = map[string]bool{}
	}
	for _, secret := range f.secrets() {
		d.secrets[secret] = true
	}
	return f, nil
}

func errorAt(line int, format string, args ...any) error {
	return &manifest.Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// parse tells the format by the content, since standard input has no name. It returns nil if nothing is encrypted.
func parse(name, text string) (*file, error) {
	if len(text) > mostValues && valuecount.YAML(text) > mostValues {
		return nil, fmt.Errorf("it is encrypted, and has more values than the limit of %d", mostValues)
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, textfile.ByteOrderMark), "\r\n", "\n")
	switch {
	case iniSection.MatchString(text) && ciphertext.IsFile(text):
		return nil, errors.New("it is encrypted with SOPS as an INI file, which is not supported; encrypt it with --input-type binary")
	case dotenvValue.MatchString(text):
		return parseDotenv(text)
	}
	f, err := parseDocuments(text)
	// A binary file is stored as JSON with this one key, and SOPS too knows the two apart only by the extension.
	if f != nil && f.format == formatJSON && filepath.Ext(name) != ".json" {
		fields := f.documents[0].root.Content
		if len(fields) == 2 && fields[0].Value == "data" && fields[1].Tag == tagString {
			f.format = formatBinary
		}
	}
	return f, err
}
