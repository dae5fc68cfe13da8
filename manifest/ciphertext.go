package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/ciphertext"
	"github.com/landfall-dev/landfall/internal/base/filescope"
)

// refuseCiphertext keeps what SOPS has encrypted from being applied as if it were the value.
func (d *document) refuseCiphertext(value any, root *yaml.Node) *Error {
	if !ciphertext.IsMentioned(d.text) {
		return nil
	}
	at, found := ciphertext.Find(value)
	fields, _ := value.(map[string]any)
	switch {
	case !found:
		return nil
	case fields["sops"] != nil:
		return d.errorAt(root.Line, filescope.ErrEncrypted.Error())
	}
	// Deeper keys could be part of a Secret's value.
	field := strings.Join(at[:min(len(at), 2)], ".")
	return d.errorAt(root.Line, strings.TrimSpace(field+" is encrypted with SOPS, but the metadata that is needed to decrypt it is missing"))
}
