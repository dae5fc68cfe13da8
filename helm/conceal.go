package helm

import (
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/manifest"
)

// stockDescription matches Helm's fixed descriptions. They need no redaction, which spares parsing the manifest of
// nearly every revision.
var stockDescription = regexp.MustCompile(
	`^((Install|Upgrade|Uninstallation) complete|Rollback to \d+|Preparing upgrade|Initial install underway)?$`)

// description returns the revision's description, redacted. It can be the API server's refusal, which quotes what was sent.
func (r *record) description() string {
	if stockDescription.MatchString(r.Info.Description) {
		return r.Info.Description
	}
	return r.redactor().Text(r.Info.Description)
}

var (
	credentialKey = regexp.MustCompile(`(?i)passw|passphrase|pass$|pwd$|secret|token|credential|dsn$|` +
		`(api|access|private|license|encryption|signing)[-_]?key`)
	// Every value below a key that matches credentialsKey is a credential, whatever its own key is.
	credentialsKey = regexp.MustCompile(`(?i)^(secrets|credentials|passwords|tokens|api[-_]?keys)$|` +
		`secret[-_]?(env|data|values)$|env[-_]?secrets$`)
	// A key that matches pointerKey, such as existingSecret, holds the name of a Secret or of a key in it.
	pointerKey  = regexp.MustCompile(`(?i)^existing|(name|ref)$`)
	urlWithUser = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
)

// Conceal makes a redactor remove the values given to Helm that look like credentials, by their keys or as a URL with
// a password. A chart may render them outside a Secret. Other values, such as an image tag, stay, since the manifest
// could not be read without them.
func (r *Release) Conceal(redactor *manifest.Redactor) {
	r.record().concealValues(redactor, func(keys []string, value string) bool {
		key := keys[len(keys)-1]
		isCredential := credentialKey.MatchString(key) || slices.ContainsFunc(keys, credentialsKey.MatchString)
		return isCredential && !pointerKey.MatchString(key) || urlWithUser.MatchString(value)
	})
}

// redactor knows all the values that were given to Helm, and those of the release's Secrets.
func (r *record) redactor() *manifest.Redactor {
	var redactor manifest.Redactor
	for _, text := range []string{r.Manifest, r.hookManifests()} {
		objects, _ := manifest.Parse("", []byte(text)) // Objects reports the input errors
		for _, object := range objects {
			redactor.Add(object.Unstructured)
		}
	}
	r.concealValues(&redactor, func([]string, string) bool { return true })
	return &redactor
}

// concealValues adds the matching values to a redactor. It leaves out booleans and small numbers, whose removal would
// only garble a message.
func (r *record) concealValues(redactor *manifest.Redactor, matches func(keys []string, value string) bool) {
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
			if count, isCount := value.(int64); (!isCount || count > largestCount) && matches(keys, fmt.Sprint(value)) {
				found = append(found, value)
			}
		}
	}
	var values any
	if json.Unmarshal(r.Config, &values) == nil {
		visit([]string{""}, values)
	}
	redactor.Add(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": found}})
}
