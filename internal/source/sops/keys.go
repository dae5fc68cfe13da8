// Package sops decrypts files that SOPS has encrypted with age, in memory. docs/encrypted-files.md says why it does not
// use SOPS's own packages.
package sops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// Keys are age identities. The zero value has none. Keys are safe for concurrent use, and print as nothing secret.
type Keys struct{ load func() keyring }

type keyring struct {
	identities []age.Identity
	// problems say which sources of keys could not be used, and advice says how to give a key.
	problems []string
	advice   string
}

// ParseKeys reads the text of a keys.txt. Its error never quotes the text.
func ParseKeys(text string) (Keys, error) {
	identities, err := parseIdentities(text)
	if err == nil && len(identities) == 0 {
		err = errors.New("it holds no age key, which is a line that starts with AGE-SECRET-KEY-")
	}
	if err != nil {
		return Keys{}, err
	}
	return Keys{load: func() keyring { return keyring{identities: identities} }}, nil
}

// KeysFromEnvironment returns the keys in SOPS_AGE_KEY, SOPS_AGE_KEY_FILE and the user's keys.txt. They are read when
// the first encrypted file is, so that a broken one cannot fail a run that needs none.
func KeysFromEnvironment() Keys { return Keys{load: sync.OnceValue(readEnvironment)} }

func readEnvironment() keyring {
	ring := keyring{advice: "set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE"}
	ring.add("SOPS_AGE_KEY", []byte(os.Getenv("SOPS_AGE_KEY")), nil)
	if path := os.Getenv("SOPS_AGE_KEY_FILE"); path != "" {
		text, err := smallfile.Read(path)
		if failed, hasPath := errors.AsType[*fs.PathError](err); hasPath {
			err = failed.Err // The key itself may have been given in place of its path.
		}
		ring.add("SOPS_AGE_KEY_FILE", text, err)
	}
	if path := defaultKeyFile(); path != "" {
		ring.advice += ", or put the key in " + path
		if text, err := smallfile.Read(path); !errors.Is(err, fs.ErrNotExist) {
			ring.add(path, text, err)
		}
	}
	return ring
}

func defaultKeyFile() string {
	folder, err := os.UserConfigDir()
	// Go passes over XDG_CONFIG_HOME on macOS, and SOPS does not.
	if given := os.Getenv("XDG_CONFIG_HOME"); runtime.GOOS == "darwin" && given != "" {
		folder, err = given, nil
	}
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "sops", "age", "keys.txt")
}

func (r *keyring) add(source string, text []byte, readErr error) {
	identities, err := parseIdentities(string(text))
	if err := errors.Join(readErr, err); err != nil {
		r.problems = append(r.problems, fmt.Sprintf("%s: %v", source, err))
	}
	r.identities = append(r.identities, identities...)
}

// parseIdentities returns the keys that it can read, even if there is one that it cannot.
func parseIdentities(text string) (identities []age.Identity, failure error) {
	if strings.HasPrefix(text, "age-encryption.org/") || strings.HasPrefix(text, "-----BEGIN AGE ENCRYPTED FILE") {
		return nil, errors.New("keys with a passphrase are not supported")
	}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			parsed, err := age.ParseIdentities(strings.NewReader(word))
			switch {
			case err == nil:
				identities = append(identities, parsed...)
			case strings.HasPrefix(word, "AGE-PLUGIN-"):
				failure = fmt.Errorf("line %d is the key of an age plugin, and those are not supported", i+1)
			default:
				failure = fmt.Errorf("line %d is not an age key", i+1)
			}
		}
	}
	return identities, failure
}
