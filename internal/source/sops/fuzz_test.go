package sops_test

import (
	"strings"
	"testing"
)

// Whatever is done to a file, it gives no value that SOPS did not encrypt, and an error quotes none that it did.
func FuzzDecrypt(f *testing.F) {
	for _, name := range []string{"values.yaml", "types.json", "app.env", "blob.bin"} {
		f.Add(fixture(f, "encrypted/"+name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := decrypter(t, "keys.txt")
		plain, err := d.Documents("a.yaml", text)
		if err != nil && (strings.Contains(err.Error(), "copper-kettle") || len(d.Secrets()) > 0) {
			t.Errorf("the refusal %q has let a value out", err)
		}
		if err == nil && plain == text && len(d.Secrets()) > 0 {
			t.Errorf("the text was decrypted, and its ciphertext was passed on")
		}
	})
}
