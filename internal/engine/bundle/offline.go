package bundle

import "github.com/landfall-dev/landfall/manifest"

// CheckRoles returns those errors of [FromManifests] that concern hooks, waves and repeated objects. It needs no cluster.
func CheckRoles(objects []manifest.Object, foreign bool) manifest.Errors {
	var inputErrors manifest.Errors
	firstFiles := map[manifest.ID]string{}
	for _, object := range objects {
		found, _, rejected := readRole(object, foreign)
		inputErrors = append(inputErrors, rejected...)
		first, isRepeated := firstFiles[object.ID()]
		switch {
		case found.Hook != nil || found.Skip:
		case isRepeated:
			inputErrors = append(inputErrors, object.ErrorAt("", "is given twice; the first is in "+first))
		default:
			firstFiles[object.ID()] = object.File
		}
	}
	return inputErrors
}
