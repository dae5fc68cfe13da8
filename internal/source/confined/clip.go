package confined

import (
	"strings"

	"github.com/landfall-dev/landfall/manifest"
)

// The texts of a report end up in the job's stored result, which no quota covers.
const (
	mostNotesBytes   = 64 << 10
	mostMessageBytes = 4 << 10
)

// clip bounds what a chart can make the agent keep.
func (r *report) clip() {
	r.Notes = clipped(r.Notes, mostNotesBytes)
	r.Warnings = r.Warnings[:min(len(r.Warnings), manifest.MaxListed)]
	for i, warning := range r.Warnings {
		r.Warnings[i] = clipped(warning, mostMessageBytes)
	}
	if r.Failure == nil {
		return
	}
	r.Failure.Message = clipped(r.Failure.Message, mostNotesBytes)
	r.Failure.InputErrors = r.Failure.InputErrors[:min(len(r.Failure.InputErrors), manifest.MaxListed)]
	for _, e := range r.Failure.InputErrors {
		for _, text := range []*string{&e.File, &e.Field, &e.Message, &e.Object.Group, &e.Object.Kind, &e.Object.Namespace, &e.Object.Name} {
			*text = clipped(*text, mostMessageBytes)
		}
	}
}

// clipped cuts at a space where it can, since half of a secret value would no longer be recognised.
func clipped(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return text[:max(0, strings.LastIndexAny(text[:most], " \n"))] + "…"
}
