package helmvalues

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

var (
	credentialKey = regexp.MustCompile(`(?i)passw|passphrase|pass$|pwd?$|secret|token|credential|dsn$|^(auth|pin)$|` +
		`(api|access|private|license|encryption|signing|master|shared|client|auth|app|fernet|hmac|jwt)[-_]?key`)
	// Every value below a key that matches credentialsKey is a credential, whatever its own key is.
	credentialsKey = regexp.MustCompile(`(?i)^(secrets|credentials|passwords|tokens|api[-_]?keys)$|` +
		`secret[-_]?(env|data|values)$|env[-_]?secrets$`)
	// A key that matches pointerKey, such as existingSecret, holds the name of a Secret or of a key in it.
	pointerKey  = regexp.MustCompile(`(?i)^existing|(name|ref)$`)
	urlWithUser = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
)

// Credentials returns, as a Secret for a redactor, the values that look like credentials: by their keys, or as a URL
// with a password. A chart may render them outside a Secret. Other values, such as an image tag, are left out, since a
// manifest could not be read without them.
func Credentials(values map[string]any) *unstructured.Unstructured {
	return asSecret(values, func(keys []string, value string) bool {
		key := keys[len(keys)-1]
		isCredential := credentialKey.MatchString(key) || slices.ContainsFunc(keys, credentialsKey.MatchString)
		return isCredential && !pointerKey.MatchString(key) || urlWithUser.MatchString(value)
	})
}

// All returns every value as a Secret for a redactor.
func All(values map[string]any) *unstructured.Unstructured {
	return asSecret(values, func([]string, string) bool { return true })
}

// asSecret leaves out booleans and small numbers, whose removal would only garble a message.
func asSecret(values map[string]any, matches func(keys []string, value string) bool) *unstructured.Unstructured {
	const largestCount = 9999
	var found []any
	var visit func(keys []string, value any)
	visit = func(keys []string, value any) {
		switch typed := value.(type) {
		case map[string]any:
			for name, inner := range typed {
				// In {name: DB_PASSWORD, value: x}, as in a list of environment variables, the name is the value's key.
				if label, named := typed["name"].(string); named && name == "value" {
					name = label
				}
				visit(append(keys, name), inner)
			}
		case []any:
			for _, inner := range typed {
				visit(keys, inner)
			}
		case int64, float64, string:
			count, err := strconv.Atoi(fmt.Sprint(value))
			_, isText := value.(string)
			if (isText || err != nil || count > largestCount) && matches(keys, fmt.Sprint(value)) {
				found = append(found, value)
			}
		}
	}
	visit([]string{""}, values)
	return secretOf(found)
}

func secretOf(values []any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values}}
}

// Redactor returns one for a chart's whole manifest or notes, which knows the credentials among the values, and
// what was decrypted. The caller adds the Secrets.
func Redactor(values map[string]any, decrypted []string) *manifest.Redactor {
	redactor := &manifest.Redactor{SpareWords: true}
	redactor.Add(Credentials(values))
	redactor.Add(Decrypted(decrypted))
	return redactor
}
