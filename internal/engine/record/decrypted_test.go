package record

import (
	"slices"
	"testing"
)

// The text is a stored form, so it must never change.
func TestStoredDecryptedValuesOpen(t *testing.T) {
	b, err := parseBody([]byte(`{"objects":[],"details":{"decrypted":["present"],"superseded":["earlier"]}}`))
	if err != nil || !slices.Equal(b.Details.Concealed(), []string{"present", "earlier"}) {
		t.Errorf("got %+v, %v", b, err)
	}
}
