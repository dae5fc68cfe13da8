package drift

import "slices"

// Repairable returns the fields of [Compare] that an apply with --revert-edits would put right. manager is the
// release's field manager.
//
// It leaves out what others than editors have added. It also leaves out a value that is the release's own although the
// manifest has another: that is what admission made of the last apply, and would make of the next.
func Repairable(wanted, live map[string]any, manager string) []Field {
	return slices.DeleteFunc(Compare(wanted, live), func(field Field) bool {
		return field.By == manager || field.Wanted == nil && !field.ByEditor
	})
}
