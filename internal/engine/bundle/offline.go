package bundle

import "github.com/landfall-dev/landfall/manifest"

// CheckRoles returns the errors and warnings of [FromManifests] about hooks and waves, and the objects that it does not skip.
// It needs no cluster.
func CheckRoles(objects []manifest.Object, foreign bool) (kept []manifest.Object, warnings []string, inputErrors manifest.Errors) {
	for _, object := range objects {
		found, own, rejected := readRole(object, foreign)
		inputErrors = append(inputErrors, rejected...)
		for _, warning := range own {
			warnings = append(warnings, object.ErrorAt("", warning).Error())
		}
		if !found.Skip {
			kept = append(kept, object)
		}
	}
	return kept, warnings, inputErrors
}
