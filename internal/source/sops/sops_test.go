package sops_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/internal/source/sops"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decrypter(t testing.TB, keyFile string) *sops.Decrypter {
	t.Helper()
	keys, err := sops.ParseKeys(fixture(t, keyFile))
	if err != nil {
		t.Fatal(err)
	}
	return &sops.Decrypter{Keys: keys}
}

// decoded reads each document as Kubernetes and Helm do.
func decoded(t *testing.T, text string) (documents []any) {
	t.Helper()
	for document := range strings.SplitSeq(text, "\n---") {
		var value any
		if err := kubeyaml.Unmarshal([]byte(document+"\n"), &value); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		documents = append(documents, value)
	}
	return documents
}

// keyLines lists the line of each key, but for those of the metadata.
func keyLines(t *testing.T, text string) (lines []int) {
	t.Helper()
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for i, child := range node.Content {
			switch isMap := node.Kind == yaml.MappingNode; {
			case isMap && node.Content[i-i%2].Value == "sops":
			case isMap && i%2 == 0:
				lines = append(lines, child.Line)
			default:
				visit(child)
			}
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\x7f", " "))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return lines
		} else if err != nil {
			t.Fatal(err)
		}
		visit(&document)
	}
}

func TestDecryptsWhatSOPSWrote(t *testing.T) {
	for encrypted, plain := range map[string]string{
		"types.yaml": "types.yaml", "types.json": "types.json", "objects.yaml": "objects.yaml", "whole.yaml": "whole.yaml",
		"unencrypted-regex.yaml": "comments.yaml", "encrypted-suffix.yaml": "comments.yaml", "unencrypted-suffix.yaml": "comments.yaml",
		"encrypted-comment.yaml": "comments.yaml", "unencrypted-comment.yaml": "comments.yaml", "mac-only.yaml": "comments.yaml",
		"two-recipients.yaml": "comments.yaml",
	} {
		t.Run(encrypted, func(t *testing.T) {
			d, text, want := decrypter(t, "keys.txt"), fixture(t, "encrypted/"+encrypted), decoded(t, fixture(t, "plain/"+plain))
			documents, documentsErr := d.Documents(encrypted, text)
			content, contentErr := d.Content(encrypted, strings.ReplaceAll(text, "\n", "\r\n"))
			if err := errors.Join(documentsErr, contentErr); err != nil {
				t.Fatal(err)
			}
			for _, got := range []string{documents, content} {
				if !reflect.DeepEqual(decoded(t, got), want) {
					t.Errorf("got %v, want %v", decoded(t, got), want)
				}
			}
			if got, want := keyLines(t, documents), keyLines(t, text); !slices.Equal(got, want) {
				t.Errorf("the keys are on lines %v, want %v", got, want)
			}
		})
	}
}

func TestWholeFiles(t *testing.T) {
	for name, want := range map[string]string{
		"blob.bin":    fixture(t, "plain/blob.bin"),
		"objects.bin": fixture(t, "plain/objects.yaml"),
		"app.env":     strings.TrimPrefix(fixture(t, "plain/app.env"), "# A comment.\n"),
	} {
		if got, err := decrypter(t, "keys.txt").Content(name, fixture(t, "encrypted/"+name)); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestLeavesOtherTextAlone(t *testing.T) {
	encrypted := fixture(t, "encrypted/values.yaml")
	for _, text := range []string{
		"a: b\n", "sops: {version: 3}\n", "A value starts with ENC[AES256_GCM, and so on.\n",
		"kind: SopsSecret\n" + encrypted,
		"kind: ConfigMap\ndata:\n  file: |\n    " + strings.ReplaceAll(encrypted, "\n", "\n    "),
	} {
		if got, err := (&sops.Decrypter{}).Documents("a.yaml", text); err != nil || got != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
}

func TestStreamOfSeveralFiles(t *testing.T) {
	join := func(folder string) string {
		return fixture(t, folder+"objects.yaml") + "---\nplain: between\n---\n" + fixture(t, folder+"values.yaml")
	}
	got, err := decrypter(t, "keys.txt").Documents("stdin", join("encrypted/"))
	if err != nil || !reflect.DeepEqual(decoded(t, got), decoded(t, join("plain/"))) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	const changed = "its MAC does not match"
	replace := func(pattern, with string) func(string) string {
		return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
	}
	for _, test := range []struct {
		name, file string
		edit       func(string) string
		want       string
	}{
		{"a plain value changed", "objects.yaml", replace("name: login", "name: other"), changed},
		{"a value removed", "values.yaml", replace("serial: .*\n", ""), changed},
		{"two values swapped", "values.yaml", replace("(greeting.*\n)(serial.*\n)", "$2$1"), changed},
		{"a document removed", "objects.yaml", replace("(?s)\n---.*", "\n"), changed},
		{"the time changed", "values.yaml", replace(`lastmodified: "\d+`, `lastmodified: "1999`), changed},
		{"the MAC emptied", "values.yaml", replace("mac: .*", `mac: ""`), changed},
		{"mac_only_encrypted added", "objects.yaml", replace("    mac:", "    mac_only_encrypted: true\n    mac:"), changed},
		{"an item made a comment", "two-recipients.yaml", replace(`(- ENC.*)type:str`, "${1}type:comment"), changed},
		{"a setting removed", "app.env", replace("TOKEN=.*\n", ""), changed},
		{"a value moved", "values.yaml", replace("serial:", "cereal:"), "values.yaml:2: the file is encrypted with SOPS, and this value cannot"},
		{"a value added", "mac-only.yaml", replace("open:", "closed_too: x\nopen:"), "this value was added or changed afterwards"},
		{"a document added", "values.yaml", replace(`\z`, "---\nmore: x\n"), "this document was added afterwards"},
		{"an alias added", "mac-only.yaml", replace("open:", "a: &a x\nb: *a\nopen:"), "this alias was added afterwards"},
		{"no metadata", "values.yaml", replace("(?s)sops:.*", ""), "values.yaml:1: this value is encrypted with SOPS, but the metadata"},
		{"no metadata in dotenv", "app.env", replace("(?m)^sops_.*\n", ""), "app.env:2: this value is encrypted with SOPS, but the metadata"},
		{"a merge conflict", "values.yaml", replace("serial:", "<<<<<<< HEAD\nserial:"), "is encrypted with SOPS, and cannot be parsed"},
		{"another type of key", "values.yaml", replace("    age:", "    kms:"), "for kms, and only age is supported"},
		{"key groups", "key-groups.yaml", strings.Clone, "several key groups, which are not supported"},
		{"INI", "app.env", replace("sops_mac=", "[sops]\nmac = "), "as an INI file, which is not supported"},
	} {
		d := decrypter(t, "keys.txt")
		got, err := d.Content(test.file, test.edit(fixture(t, "encrypted/"+test.file)))
		if err == nil || !strings.Contains(err.Error(), test.want) || len(d.Secrets()) > 0 {
			t.Errorf("%s: got %q, %v; want %q", test.name, got, err, test.want)
		}
	}
}

func TestSecrets(t *testing.T) {
	for name, want := range map[string][]string{
		"objects.yaml": {"amber-lantern-93", "mauve-harbour-71", "several-lines-one\nseveral-lines-two\n"},
		"whole.yaml":   {"GREETING", "registry.invalid/hidden-image:4", "violet-compass-55"},
		"values.yaml":  {"8.7654321e+07", "87654321", "copper-kettle-46"},
	} {
		d := decrypter(t, "keys.txt")
		if _, err := d.Documents(name, fixture(t, "encrypted/"+name)); err != nil || !slices.Equal(d.Secrets(), want) {
			t.Errorf("%s: got %q, %v; want %q", name, d.Secrets(), err, want)
		}
	}
}

func TestKeys(t *testing.T) {
	own, other := fixture(t, "keys.txt"), fixture(t, "other-keys.txt")
	recipient := regexp.MustCompile(`age1\w+`).FindString(own)
	secret := regexp.MustCompile(`AGE-SECRET\S+`)
	for _, test := range []struct{ name, variable, file, userFile, want string }{
		{name: "several keys on a line", variable: secret.FindString(other) + " " + secret.FindString(own)},
		{name: "a file", variable: other, file: "testdata/keys.txt"},
		{name: "the user's file, beside a broken source", variable: "nonsense", userFile: own},
		{name: "none", want: "db.yaml: it is encrypted with SOPS, and no age key was given; its recipients are " + recipient + "; set"},
		{name: "wrong", variable: other, want: "none of the given age keys opens it; its recipients are " + recipient},
		{name: "cut short", variable: secret.FindString(own)[:60], want: "SOPS_AGE_KEY: line 1 is not an age key"},
		{name: "a key in place of its path", file: secret.FindString(own), want: "SOPS_AGE_KEY_FILE: no such file"},
	} {
		t.Run(test.name, func(t *testing.T) {
			config := t.TempDir()
			t.Setenv("XDG_CONFIG_HOME", config)
			t.Setenv("SOPS_AGE_KEY", test.variable)
			t.Setenv("SOPS_AGE_KEY_FILE", test.file)
			folder := filepath.Join(config, "sops", "age")
			if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(folder+"/keys.txt", []byte(test.userFile), 0o600)); err != nil {
				t.Fatal(err)
			}
			_, err := (&sops.Decrypter{Keys: sops.KeysFromEnvironment()}).Documents("db.yaml", fixture(t, "encrypted/values.yaml"))
			if (err == nil) != (test.want == "") || err != nil && (!strings.Contains(err.Error(), test.want) || secret.MatchString(err.Error())) {
				t.Errorf("got %v, want %q and no key", err, test.want)
			}
		})
	}
	if _, err := sops.ParseKeys("# only a comment"); err == nil {
		t.Error("a text without a key was accepted")
	}
}
