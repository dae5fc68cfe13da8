package manifest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// Redacted stands in for a Secret's value. It is not base64, so a redacted Secret's data cannot be applied by mistake.
const Redacted = "[redacted]"

// copyAnnotations are where tools keep a copy of a whole object, or of a Secret's token.
var copyAnnotations = []string{
	lastAppliedAnnotation, "kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
	"kopf.zalando.org/last-handled-configuration", "openshift.io/token-secret.value",
}

// largestValue is twice what a Secret can hold. A larger one, as in a crafted Helm record, is known only by its
// lines, since its encoded forms would take many times its size.
const largestValue = 2 << 20

var passwordInURL = regexp.MustCompile(`://[^/:\s]*:([^/\s"]+@)`)

// isSecret also accepts a Secret with its kind in the wrong case or a mistaken API version, whose values are just as
// secret. A custom resource named Secret is told apart by the dot in its group.
func isSecret(u *unstructured.Unstructured) bool {
	return u != nil && strings.EqualFold(u.GetKind(), kinds.Secret.Kind) && !strings.Contains(u.GetAPIVersion(), ".")
}

// RedactObject returns a copy of a Secret with Redacted in place of each value, and of the annotations that hold
// a copy of the values. An object of another kind is returned as it is, not copied.
func RedactObject(u *unstructured.Unstructured) *unstructured.Unstructured {
	if !isSecret(u) {
		return u
	}
	secret := copyMap(u.Object)
	for field, content := range secret {
		switch field {
		case "apiVersion", "kind", "metadata", "type", "immutable":
			continue
		}
		// Any other field is data, stringData or a misspelling of them.
		if values, ok := content.(map[string]any); ok {
			for key := range values {
				values[key] = Redacted
			}
		} else if content != nil {
			secret[field] = Redacted
		}
	}
	annotations := mapAt(secret, "metadata", "annotations")
	for _, key := range copyAnnotations {
		if _, ok := annotations[key]; ok {
			annotations[key] = Redacted
		}
	}
	return &unstructured.Unstructured{Object: secret}
}

// Redactor removes the values of the Secrets it was given from free text. It keeps hashes, not the values.
// The zero value is ready to use, and it is safe for concurrent use.
type Redactor struct {
	// SpareWords leaves a setting inside a file if it is one lower-case word and its key is not a credential's, as in
	// "severity: warning". It is for whole manifests, which would be unreadable without such words. Set it before Add.
	SpareWords bool

	mu    sync.RWMutex
	index textIndex
}

// Add makes Text remove a Secret's values. It ignores other kinds.
func (r *Redactor) Add(secret *unstructured.Unstructured) {
	if !isSecret(secret) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, fields := range []map[string]any{secret.Object, lastApplied(secret)} {
		r.addValue(fields["data"], true)
		r.addValue(fields["stringData"], false)
	}
}

// Text returns text with Redacted in place of every known value: plain, in base64 or hexadecimal, escaped for Go,
// JSON or a URL, as YAML quotes and folds it, or as Go prints bytes. Each line of a value, the password of a URL in it,
// and each setting of a file such as KEY=value, counts by itself too. A value of under six bytes is removed only where
// it stands as a whole word.
func (r *Redactor) Text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.index.replace(text, Redacted)
}

// Find returns the start and end of each part of a text that [Redactor.Text] would replace. The parts may overlap.
// A match that ignore accepts is left out, and ignore may be nil.
func (r *Redactor) Find(text string, ignore func(match string) bool) [][2]int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.index.patterns == nil {
		return nil
	}
	var parts [][2]int
	for _, match := range r.index.withFolded(r.index.find(text, Redacted, ignore), text, Redacted, ignore) {
		parts = append(parts, [2]int{match.start, match.end})
	}
	return parts
}

func (r *Redactor) addValue(value any, encoded bool) {
	switch value := normalize(value).(type) {
	case map[string]any:
		for _, inner := range value {
			r.addValue(inner, encoded)
		}
	case []any:
		for _, inner := range value {
			r.addValue(inner, encoded)
		}
	case string:
		if !encoded {
			r.addPlain(value)
		} else if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
			r.addLines(value) // as written, which may be wrapped
			r.addPlain(string(plain))
		} else {
			r.addPlain(value)
		}
	case int64:
		r.addPlain(strconv.FormatInt(value, 10))
		r.index.add(fmt.Sprint(float64(value))) // how a server that read it as a float prints it
	case float64:
		r.addPlain(strconv.FormatFloat(value, 'f', -1, 64))
		r.index.add(fmt.Sprint(value))
	case bool:
		r.addPlain(strconv.FormatBool(value))
	}
}

func (r *Redactor) addPlain(value string) {
	if value == "" || value == Redacted {
		return
	}
	if len(value) > largestValue {
		for line := range strings.Lines(value) {
			r.index.add(strings.TrimSpace(line))
		}
		return
	}
	r.addLines(value)
	r.addPasswords(value)
	r.addEncoded(value)
	for setting, found := range settingsOf(value) {
		if r.SpareWords && plainWord.MatchString(setting) && !found.isCredential {
			continue
		}
		r.addEscaped(setting)
		r.addPasswords(setting)
		r.addEncoded(setting)
	}
}

func (r *Redactor) addEncoded(value string) {
	data := []byte(value)
	r.index.add(base64.StdEncoding.EncodeToString(data))
	r.index.add(base64.RawStdEncoding.EncodeToString(data))
	r.index.add(base64.RawURLEncoding.EncodeToString(data))
	r.index.add(url.QueryEscape(value))
	r.index.add(url.PathEscape(value))
	r.index.add(strings.TrimPrefix(url.UserPassword("", value).String(), ":"))
	r.index.add(fmt.Sprintf("%d", data))
	r.index.add(strings.TrimPrefix(fmt.Sprintf("%#v", data), "[]byte"))
	if len(data) >= wordLength { // a shorter one would match ordinary numbers
		r.index.add(hex.EncodeToString(data))
	}
}

// addPasswords adds the password of each URL in a value. An app takes a connection string apart, and may print it
// with other parts changed.
func (r *Redactor) addPasswords(value string) {
	for _, match := range passwordInURL.FindAllStringSubmatch(value, -1) {
		// An @ may stand in the password, or in the query after it.
		for _, end := range []int{strings.IndexByte(match[1], '@'), len(match[1]) - 1} {
			r.addEscaped(match[1][:end])
			if plain, err := url.PathUnescape(match[1][:end]); err == nil {
				r.addEscaped(plain)
			}
		}
	}
}

func (r *Redactor) addLines(value string) {
	r.addEscaped(value)
	r.addEscaped(strings.TrimSpace(value))
	if !strings.Contains(value, "\n") {
		return
	}
	for line := range strings.Lines(value) {
		// A line of punctuation, such as a closing brace, tells nothing.
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			r.addEscaped(strings.TrimSpace(line))
		}
	}
}

func (r *Redactor) addEscaped(text string) {
	r.index.add(text)
	if strings.Contains(text, "'") {
		r.index.add(strings.ReplaceAll(text, "'", "''")) // in YAML's single quotes
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }) {
		return
	}
	for _, quoted := range []string{strconv.Quote(text), strconv.QuoteToASCII(text), quoteJSON(text, true), quoteJSON(text, false)} {
		once := quoted[1 : len(quoted)-1]
		r.index.add(once)
		twice := strconv.Quote(once) // an error that quotes a JSON patch
		r.index.add(twice[1 : len(twice)-1])
	}
}

func quoteJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
