package helm

import (
	"regexp"

	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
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

// Conceal makes a redactor remove the values given to Helm that look like credentials, by their keys or as a URL with
// a password. A chart may render them outside a Secret. Other values, such as an image tag, stay, since the manifest
// could not be read without them.
func (r *Release) Conceal(redactor *manifest.Redactor) {
	redactor.Add(helmvalues.Credentials(r.record().values()))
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
	redactor.Add(helmvalues.All(r.values()))
	return &redactor
}

// values returns nil if the record has none, or none that can be read.
func (r *record) values() map[string]any {
	values, _ := helmvalues.Decode(r.Config)
	return values
}
