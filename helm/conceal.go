package helm

import (
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/manifest"
)

// These need no redaction, which spares parsing the manifest of nearly every revision.
var stockDescription = regexp.MustCompile(`^((Install|Upgrade|Uninstallation) complete|Rollback to \d+|Preparing upgrade|Initial install underway)?$`)

// description can be the API server's refusal, which quotes what was sent.
func (r *record) description() string {
	if stockDescription.MatchString(r.Info.Description) {
		return r.Info.Description
	}
	return r.redactor().Text(r.Info.Description)
}

// redactor knows the values that the user gave to Helm, and those of the release's Secrets.
func (r *record) redactor() *manifest.Redactor {
	var redactor manifest.Redactor
	for _, text := range []string{r.Manifest, r.hookManifests()} {
		objects, _ := manifest.Parse("", []byte(text)) // Objects reports the faults
		for _, object := range objects {
			redactor.Add(object.Unstructured)
		}
	}
	var values any
	if json.Unmarshal(r.Config, &values) == nil {
		redactor.Add(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": telling(values)}})
	}
	return &redactor
}

// telling leaves out switches and counts, whose removal would only garble a message.
func telling(value any) []any {
	const largestCount = 9999
	var found []any
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			found = append(found, telling(inner)...)
		}
	case []any:
		for _, inner := range value {
			found = append(found, telling(inner)...)
		}
	case int64:
		if value > largestCount {
			found = append(found, value)
		}
	case string, float64:
		found = append(found, value)
	}
	return found
}
