package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const encrypted = "../source/sops/testdata/encrypted/"

var decryptedValue = regexp.MustCompile(`mauve-harbour|olive-meadow|amber-lantern|several-lines|violet-compass|hidden-image|copper-kettle`)

// conceals is expect for a command that must print no decrypted value. Only one that reads files gets the key.
func (s shell) conceals(code int, pattern, words string) {
	s.Helper()
	cmd := s.command(strings.Fields(words)...)
	cmd.Env = append(cmd.Env, "SOPS_AGE_KEY=", "SOPS_AGE_KEY_FILE=")
	if strings.Contains(words, " -f ") {
		cmd.Env = append(cmd.Env, "SOPS_AGE_KEY_FILE="+encrypted+"../keys.txt")
	}
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+pattern).Match(output) || decryptedValue.Match(output) {
		s.Errorf("%s: %v; want exit %d, %q and no decrypted value\n%s", words, cmd.ProcessState, code, pattern, output)
	}
}

func TestEncryptedManifests(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	first, next := " -f "+encrypted+"objects.yaml -f "+encrypted+"whole.yaml", " -f "+encrypted+"objects-next.yaml"
	s.expect(2, `objects.yaml: it is encrypted with SOPS.*age1`, "apply"+first)
	s.conceals(0, `"colour": "\[redacted\]"`, "validate -o json"+first)
	// The files were plain at first, so that encrypting them changes nothing but what the record conceals.
	s.expect(0, "", "apply --wait=false --release shop"+strings.ReplaceAll(first, "/encrypted/", "/plain/"))
	s.conceals(0, "unchanged", "apply --release shop"+first)
	s.conceals(0, `colour: .\[redacted\].*name: server`, "get manifest shop")
	s.conceals(1, `- +colour: .*old value.*\+ +colour: .*new value`, "diff --adopt"+next)
	s.conceals(1, "storefront", "diff --release shop"+next)
	s.conceals(0, "", "apply --release shop"+next)
	got := s.kubectl("get configmap/settings secret/login -o jsonpath={..colour},{..word}")
	if got != "olive-meadow-28,YW1iZXItbGFudGVybi05Mw==" {
		t.Errorf("the cluster has %q", got)
	}
	s.conceals(1, "settings", "diff --release shop --from 1")
	s.conceals(0, "", "rollback shop --to 1")
	s.kubectl(`patch configmap settings -p {"data":{"colour":"by-hand"}}`)
	s.conceals(0, `colour.*\[redacted\].*by-hand`, "status shop --drift")
	s.conceals(0, `\[redacted\]`, "get manifest shop")
	s.expect(0, "mauve-harbour-71", "get manifest shop --show-secrets")
}

func TestEncryptedValues(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	dir := t.TempDir()
	write := func(name, text string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600) }
	sandboxtest.Must("", errors.Join(
		os.Mkdir(filepath.Join(dir, "templates"), 0o700), write("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
		write("templates/NOTES.txt", "Say {{ .Values.greeting }}."),
		write("templates/a.yaml", "apiVersion: v1\nkind: ConfigMap\n"+
			"metadata: {name: a, labels: {a: '{{ .Values.greeting }}{{ .Values.suffix }}'}}"),
	))(t)
	chart := " --release shop --chart " + dir
	s.conceals(0, `Say \[redacted\]`, "apply"+chart+" -f "+encrypted+"values.yaml")
	s.conceals(2, `\[redacted\]!`, "apply"+chart+" --reuse-values --set suffix=!")
	s.conceals(0, `\[redacted\]-b`, "render"+chart+" --reuse-values --set suffix=-b")
	// The reused values stay secret, long after the revision that decrypted them.
	for _, suffix := range []string{"-b", "-c"} {
		s.conceals(0, `Say \[redacted\]`, "apply"+chart+" --reuse-values --set suffix="+suffix)
	}
	s.conceals(0, `\[redacted\]-c`, "get manifest shop")
	s.conceals(0, `Say \[redacted\]`, "get notes shop")
}
